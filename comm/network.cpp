#include "comm/network.hpp"

#include <algorithm>

#include "comm/fit/calibration.hpp"

namespace rackcast {

struct Network::Evidence {
  ProfileSet fits;
  std::optional<Site> site;
};

Network::Network(std::shared_ptr<const Cluster> cluster, const CommCalibration* calibration)
    : cluster_(std::move(cluster)) {
  const ClusterSpec& spec = cluster_->spec();
  evidence_ = std::make_shared<const Evidence>(
      calibration != nullptr ? Evidence{calibration->fits_for(spec), calibration->site_for(spec)}
                             : Evidence{ProfileSet(spec)});
}

Curve Network::curve(const Operation& operation, const std::vector<Group>& siblings) const {
  const GroupSet groups(*cluster_, siblings);
  if (groups.shape().ranks == 1) return {};
  if (!operation.collective && !(operation.exchange.bytes_per_token.value > 0)) return {};
  const OperationCost cost(operation, groups, evidence_->fits);
  CurveTable table = evidence_->site ? evidence_->site->table(cost) : cost.table();
  table.loads = cost.loads();
  return Curve(std::move(table));
}

Curve Network::collective(Collective kind, const std::vector<Group>& siblings,
                          std::string_view library) const {
  if (library != "mpi" && !has_own_all_reduce(library)) library = "nccl";
  return curve({kind, {}, std::string(library)}, siblings);
}

Curve Network::exchange(const Exchange& exchange, const std::vector<Group>& siblings) const {
  return curve({std::nullopt, exchange}, siblings);
}

TransferCosts Network::transfer_costs() const {
  const int islands = cluster_->gpus() > cluster_->gpus_per_island() ? 2 : 1;
  Tuning t = *evidence_->fits.find("nccl", {"all_to_all", 2, islands}).tuning;
  const ClusterSpec& spec = cluster_->spec();
  const GroupShape pair{.ranks = 2,
                        .islands = islands,
                        .nodes = spec.gpus_per_domain > spec.gpus_per_node ? islands + 1 : islands,
                        .all_linked = spec.scale_up.kind != ScaleUpKind::pcie &&
                                      spec.gpus_per_domain >= spec.gpus_per_node};
  if (evidence_->site) t.links = evidence_->site->change_for(pair);
  // RDMA writes get a NIC's best rate, which is that of a ring; NCCL's sends use few channels.
  return {tier_efficiencies(t, pair, t.direct_efficiency, t.simple_net_efficiency),
          microseconds(t.links.delayed(t.direct_base_us, 1, 0)),
          microseconds(t.links.delayed(t.direct_base_us + t.simple_net_hop_us, 0, 1))};
}

std::string Network::link_name(int link) const {
  const Link& found = cluster_->links().at(link);
  return cluster_->device_name(found.from) + " -> " + cluster_->device_name(found.to);
}

}  // namespace rackcast
