#include "sim/workload/synthetic/rejoining.hpp"

#include <algorithm>
#include <numeric>

namespace rackcast {
namespace {

/// Chance alone must not keep sessions coming once the state is steady.
constexpr double least_share_of_rate = 0.99;
constexpr std::int64_t first_scaled_chances = 500;
/// Far above the numbers of the sessions that start within the run.
constexpr std::int64_t first_rejoining_number = std::int64_t{1} << 40;

}  // namespace

RejoiningSessions::RejoiningSessions(const Workload& workload, std::uint64_t seed)
    : workload_(workload),
      seed_(seed),
      sent_(workload.classes.size()),
      clock_(workload.arrivals, *workload.rate * (1 - 1 / workload.mean_turns()),
             first_scaled_chances, Random(seed, static_cast<std::uint64_t>(TrafficStream::start))),
      random_(seed, static_cast<std::uint64_t>(TrafficStream::rejoining)) {
  for (const RequestClass& kind : workload.classes)
    shares_.push_back(kind.share * std::max(0.0, kind.turns.mean() - 1));
  const double total = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (double& share : shares_) share /= total;
  draw_chance();
}

void RejoiningSessions::draw_chance() {
  const double expected_before = clock_.expected();
  chance_ = Instant{} + clock_.next();
  class_index_ = draw_weighted(shares_, random_);
  if (clock_.step() == step_) return;
  // Each step of a schedule gets its own rate, whatever the one before it sent over its own.
  step_ = clock_.step();
  for (std::size_t index = 0; index < sent_.size(); ++index)
    sent_[index] = std::min(sent_[index], least_share_of_rate * shares_[index] * expected_before);
}

Instant RejoiningSessions::next_before(Instant other) {
  for (; chance_ < other; draw_chance()) {
    if (sent_[class_index_] + 0.5 < least_share_of_rate * shares_[class_index_] * clock_.expected())
      return chance_;
  }
  return never;
}

Session RejoiningSessions::take() {
  const Session session = Session::under_way(workload_.classes, class_index_, 1, seed_,
                                             first_rejoining_number + rejoined_++);
  draw_chance();
  return session;
}

}  // namespace rackcast
