// The sessions of an open loop that are under way when the run starts, or when its rate rises.
#pragma once

#include <algorithm>
#include <numeric>

#include "sim/workload/synthetic/sessions.hpp"

namespace rackcast {

/// How many there are depends on how fast the server answers, which is not known in advance. So one
/// rejoins whenever its class's later turns fall behind the stated rate. In a steady state they do
/// not, and no more come.
class RejoiningSessions {
 public:
  /// `workload` has a rate and several turns, and must outlive this.
  RejoiningSessions(const Workload& workload, std::uint64_t seed)
      : workload_(workload),
        seed_(seed),
        clock_(workload.arrivals, *workload.rate * (1 - 1 / workload.mean_turns()),
               first_scaled_chances, random_for(TrafficStream::start, seed)) {
    for (const RequestClass& kind : workload.classes)
      shares_.push_back(kind.share * std::max(0.0, kind.turns.mean() - 1));
    const double total = std::accumulate(shares_.begin(), shares_.end(), 0.0);
    for (double& share : shares_) share /= total;
    draw_chance();
  }

  /// When the next one rejoins, if that is before `other`, when another request is due anyway.
  Instant next_before(Instant other) {
    for (; chance_ < other; draw_chance()) {
      if (sent_[class_index_] + 0.5 < least_sent(class_index_, clock_.expected())) return chance_;
    }
    return never;
  }

  Session take() {
    const Session session =
        Session::under_way(workload_.classes, class_index_, 1, seed_, number_++);
    draw_chance();
    return session;
  }

  /// Every turn that is not a session's first is reported.
  void count_later_turn(int class_index) { ++sent_[class_index]; }

 private:
  static constexpr std::int64_t first_scaled_chances = 500;

  /// Just under the class's share, since chance alone must not keep sessions coming.
  double least_sent(std::size_t index, double all) const { return 0.99 * shares_[index] * all; }

  void draw_chance() {
    const double expected_before = clock_.expected();
    chance_ = Instant{} + clock_.next();
    class_index_ = draw_weighted(shares_, random_);
    if (clock_.step() == step_) return;
    // Each step of a schedule gets its own rate, whatever the one before it sent over its own.
    step_ = clock_.step();
    for (std::size_t index = 0; index < sent_.size(); ++index)
      sent_[index] = std::min(sent_[index], least_sent(index, expected_before));
  }

  const Workload& workload_;
  std::uint64_t seed_;
  std::vector<double> shares_;  ///< Of all later turns, by class.
  std::vector<double> sent_ = std::vector<double>(workload_.classes.size());
  ArrivalClock clock_;
  Random random_ = random_for(TrafficStream::rejoining, seed_);
  Instant chance_;
  int class_index_ = 0;
  std::int64_t step_ = 0;
  std::int64_t number_ = std::int64_t{1} << 40;  ///< Far above those that start within the run.
};

}  // namespace rackcast
