// The GPUs that a year's groups of replicas hold through the day.
#pragma once

#include "sim/study/size/fleet/day.hpp"
#include "sim/study/size/fleet/groups/allocation.hpp"

namespace rackcast {

class Timetable {
 public:
  /// All but `groups` must outlive this. `levels` has each service's load in each slot.
  Timetable(std::vector<Allotment> allotted, const Day& day,
            const std::vector<std::vector<double>>& levels, const ClusterSpec& added,
            const SizingOptions& options);

  /// Counts each group's replicas in each slot, for `margin` times its load there. Until then every
  /// group is at its peak all day.
  void follow_the_day(double margin);
  /// Judges in full the counts of the slots in which the groups together hold the most.
  void prove_busiest();

  /// The added GPUs that the groups take at their peaks, side by side.
  int peaks_together() const;
  /// For each slot, the GPUs that are held by those that serve in it, or must start in it for a
  /// slot within `lead`. Without a lead, each engine's stated one holds. `service` picks one.
  Shifts held(bool owned, std::optional<Duration> lead = {},
              std::optional<std::size_t> service = {}) const;
  /// The longest that any group's replicas take to start.
  Duration start_time() const { return start_time_; }
  /// The largest replica on added GPUs.
  int largest_replica() const;

  /// The group's whole day, with replicas that are hired `start_time` before they must serve. It
  /// keeps those that fit in `base_gpus` all day.
  ScenarioSpec in_shifts(const Allotment& group, const Workload& day, int base_gpus,
                         Duration start_time) const;

  std::vector<Allotment> groups;

 private:
  const Day& day_;
  const std::vector<std::vector<double>>& levels_;
  const ClusterSpec& added_;
  const SizingOptions& options_;
  std::vector<Duration> stated_leads_;  ///< By group.
  Duration start_time_;
};

}  // namespace rackcast
