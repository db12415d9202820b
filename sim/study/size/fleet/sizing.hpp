// One candidate sized as a fleet.
#pragma once

#include "sim/study/size/fleet/groups/layouts.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {

class FleetSizing {
 public:
  /// Sets `sized` as `size_candidate` does, and its fleet. All but `options` must outlive this.
  FleetSizing(const SizingQuestion& question, std::span<const OwnedLayouts> owned,
              std::size_t candidate, SizingOptions options,
              const std::function<void(SizingStage)>& on_stage, SizedCandidate& sized);

  // The rest need a candidate for which a fleet was found.

  /// As the free function of this name.
  std::optional<Purchase> purchase_if(double slower, double load) const;
  /// Of one service, with every GPU in use.
  std::optional<double> highest_load() const;

 private:
  SizedCandidate size_service(const ServiceQuestion& service, const OwnedLayouts& owned,
                              ServiceLayouts& layouts) const;
  Purchase purchase_for(const Fleet& fleet) const;

  std::size_t candidate_;
  SizingOptions options_;
  SizedCandidate& sized_;
  std::vector<ServiceLayouts> services_;
};

/// The largest group that has only the candidate's GPUs in the busiest year; null where there is
/// none.
const ReplicaGroup* main_group(const Fleet& fleet);

}  // namespace rackcast
