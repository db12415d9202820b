// The sessions of an open loop that are under way when the run starts, or when its rate rises.
#pragma once

#include "sim/workload/synthetic/sessions.hpp"

namespace rackcast {

/// How many there are depends on how fast the server answers, which is not known in advance. So one
/// rejoins whenever its class's later turns fall behind the stated rate. In a steady state they do
/// not, and no more come.
class RejoiningSessions {
 public:
  /// `workload` has a rate and several turns, and must outlive this.
  RejoiningSessions(const Workload& workload, std::uint64_t seed);

  /// When the next one rejoins, if that is before `other`, when another request is due anyway.
  Instant next_before(Instant other);
  Session take();
  /// Every turn that is not a session's first is reported.
  void count_later_turn(int class_index) { ++sent_[class_index]; }

 private:
  void draw_chance();

  const Workload& workload_;
  std::uint64_t seed_;
  std::vector<double> shares_;  ///< Of all later turns, by class.
  std::vector<double> sent_;
  ArrivalClock clock_;
  Random random_;
  Instant chance_;
  int class_index_ = 0;
  std::int64_t step_ = 0;
  std::int64_t rejoined_ = 0;
};

}  // namespace rackcast
