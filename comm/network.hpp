// Collectives and expert exchanges priced on a cluster's graph.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/estimate.hpp"
#include "comm/curve.hpp"
#include "comm/operation.hpp"
#include "topologies/cluster.hpp"

namespace rackcast {

class CommCalibration;

/// What a lone transfer between two GPUs pays beyond its bytes on datasheet links.
struct TransferCosts {
  std::array<double, tier_count> efficiency{};
  Duration local_latency;
  Duration network_latency;  ///< Without the cables and switches.
};

/// Immutable and safe to share between threads. A group cut off by dead links throws Infeasible.
class Network {
 public:
  /// `calibration` is that of a user's profile, or null for the shipped profiles alone.
  explicit Network(std::shared_ptr<const Cluster> cluster,
                   const CommCalibration* calibration = nullptr);

  const Cluster& cluster() const { return *cluster_; }
  /// The slowest of `siblings`, which all run at once. Groups of one GPU cost nothing.
  Curve curve(const Operation& operation, const std::vector<Group>& siblings) const;
  Curve collective(Collective kind, const std::vector<Group>& siblings,
                   std::string_view library = "nccl") const;
  Curve exchange(const Exchange& exchange, const std::vector<Group>& siblings) const;
  TransferCosts transfer_costs() const;

  /// "node0/nic1 -> leaf1"
  std::string link_name(int link) const;
  Bandwidth link_capacity(int link) const { return cluster_->links().at(link).capacity; }

 private:
  struct Evidence;

  std::shared_ptr<const Cluster> cluster_;
  std::shared_ptr<const Evidence> evidence_;
};

}  // namespace rackcast
