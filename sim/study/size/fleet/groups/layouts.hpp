// How each service is laid out on a candidate's GPUs, and on owned ones of another kind.
#pragma once

#include "sim/study/size/fleet/fleet.hpp"
#include "sim/study/size/fleet/groups/batch.hpp"
#include "sim/study/size/fleet/groups/replica_counts.hpp"

namespace rackcast {

/// Of one service on the owned GPUs. Each is absent where it would not serve.
struct OwnedLayouts {
  std::shared_ptr<const ReplicaCounts> alone;
  std::optional<Deployment> pair;  ///< For the planned load.
  std::optional<BatchLayout> batch;
};

/// One for each service. All candidates share them.
std::vector<OwnedLayouts> owned_layouts(const SizingQuestion& question);

/// A way to run a group of replicas.
struct GroupLayout {
  std::shared_ptr<const ReplicaCounts> counts;
  std::array<bool, 2> is_owned{};  ///< By pool.

  ReplicaGroup::Kind kind() const;
  double gpus_per_load(bool owned) const;
};

struct ServiceLayouts {
  const ServiceQuestion* service = nullptr;
  Workload day;                 ///< Its load as stated.
  TokenRates tokens;            ///< A second, at that load.
  bool may_be_laid_out = true;  ///< The candidate does not fix its layout.
  GroupLayout added;
  std::optional<GroupLayout> owned;  ///< The best use of owned GPUs.
  std::optional<BatchLayout> added_batch;
  std::optional<BatchLayout> owned_batch;

  /// The added GPUs that each owned one saves in that use.
  double saving(const GroupLayout& use) const {
    return (added.gpus_per_load(false) - use.gpus_per_load(false)) / use.gpus_per_load(true);
  }
};

/// Several services are each judged at their peak.
Candidate as_judged(Candidate candidate, const ServiceQuestion& service,
                    const SizingOptions& options);

/// Owned GPUs serve by themselves, unless they save clearly more as one pool of a pair.
std::optional<GroupLayout> best_owned_use(const ServiceLayouts& layouts, const Candidate& candidate,
                                          const OwnedLayouts& owned, const SizingOptions& options);

/// With steps `slower` times as long, judged at a glance.
ServiceLayouts glanced(ServiceLayouts layouts, double slower);

}  // namespace rackcast
