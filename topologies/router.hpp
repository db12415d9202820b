// Routes flows between GPUs over the cluster's graph and adds up the bytes on each link.
#pragma once

#include <cstdint>
#include <map>
#include <memory_resource>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "topologies/cluster.hpp"

namespace rackcast {

/// Bytes that cross one directed link for each byte of a message.
struct LinkLoad {
  int link = 0;
  double bytes_per_byte = 0;
};

struct Flow {
  int from = 0;  ///< GPU numbers.
  int to = 0;
  double bytes = 1;
  /// Whether the sender may hand it to the GPU on the receiver's rail (PXN). Where the rails do
  /// not meet, it always does.
  bool forwards = true;
};

struct RoutedFlows {
  std::vector<LinkLoad> loads;  ///< By link number.
  Duration latency;             ///< Of the cables and switches, averaged over the bytes on NICs.
};

/// Routes are found on demand, so the work follows the flows and not the cluster. A flow with no
/// living path throws Infeasible. One router serves one thread.
class Router {
 public:
  explicit Router(const Cluster& cluster) : cluster_(cluster) {}

  void add(const Flow& flow);
  /// A flow between a GPU and a store that hangs evenly from the fabric's top switches.
  void add_to_store(int gpu, bool is_leaving);
  /// All that was added since the last call.
  RoutedFlows take();

 private:
  /// Bytes by an ordered pair of devices.
  using Demands = std::pmr::unordered_map<std::uint64_t, double>;
  using SortedDemands = std::span<const std::pair<std::uint64_t, double>>;

  bool alive(int link) const { return link >= 0 && cluster_.links()[link].capacity.value > 0; }
  [[noreturn]] void cut_off(int from, int to) const;
  bool over_scale_up(int from, int to, double bytes);
  void over_pcie(int from, int to, double bytes);
  void over_network(const Flow& flow);
  void usable_nics(int gpu, std::vector<int>& nics) const;
  void between_nics(int from, int to, double bytes, std::uint64_t hash);
  const std::vector<int>& links_up_from(int device);
  const std::vector<int>& hops_to(int device);
  SortedDemands sorted(const Demands& demands);
  void spread(SortedDemands to_one_switch);

  const Cluster& cluster_;
  std::pmr::unsynchronized_pool_resource storage_;  ///< Every KV transfer may need a route.
  std::pmr::unordered_map<int, double> loads_{&storage_};
  Demands host_legs_{&storage_};
  Demands switch_pairs_{&storage_};
  std::vector<std::pair<std::uint64_t, double>> sorted_;
  double network_bytes_ = 0;
  std::unordered_map<int, std::vector<int>> hops_;
  std::optional<std::unordered_map<int, std::vector<int>>> links_up_;
  std::vector<int> exits_, entries_, next_;  ///< Scratch.
};

}  // namespace rackcast
