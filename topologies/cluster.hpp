// A cluster as a graph of GPUs, switches, NICs and links.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "topologies/torus.hpp"

namespace rackcast {

enum class DeviceKind : std::uint8_t {
  gpu,
  nic,
  cpu,
  pcie_switch,
  scale_up_switch,
  leaf,
  spine,
  core,
  router,
  named_switch
};

/// `nic` links join NICs to their first switch, `fabric` links join switches.
enum class Tier : std::uint8_t { scale_up, pcie, socket, nic, fabric };
inline constexpr std::size_t tier_count = 5;
std::string_view name_of(Tier tier);

struct Device {
  DeviceKind kind = DeviceKind::gpu;
  int node = -1;    ///< -1 outside the nodes.
  int index = 0;    ///< Among its kind, in its node or in the cluster.
  int uplink = -1;  ///< Towards its socket in the PCIe tree.
  int port = -1;    ///< A NIC's link to the network; a GPU's to its scale-up switch.
  /// The scale-out switches that it is, numbered as they are bought. The rails of a few nodes are
  /// port groups of one switch, and a tier that is loaded evenly is one device.
  int first_switch = 0;
  int switches = 0;
};

/// One direction of a cable. Link `id ^ 1` is the other.
struct Link {
  int from = 0;
  int to = 0;
  Bandwidth capacity;  ///< 0 where dead.
  Duration latency;
  Tier tier = Tier::fabric;
};

/// Devices and links while they are laid out.
struct Wiring {
  std::vector<Device> devices;
  std::vector<Link> links;
  int switches = 0;  ///< Scale-out switches to buy.

  int add(DeviceKind kind, int node, int index);
  /// Returns the link from `from` to `to`.
  int connect(int from, int to, Bandwidth capacity, Tier tier, Duration latency = {});
};

class Fabric;

/// GPUs are numbered node by node from 0, and a GPU's number is also its device's. Immutable once
/// built, so threads may share it.
class Cluster {
 public:
  Cluster(const ClusterSpec& spec, int nodes);

  const ClusterSpec& spec() const { return spec_; }
  int nodes() const { return nodes_; }
  int gpus() const { return nodes_ * spec_.gpus_per_node; }
  int nics() const { return nodes_ * spec_.nics_per_node; }
  /// Scale-out switches of `scale_out.switch_ports` ports; none where no traffic leaves a domain.
  int switches() const { return wiring_.switches; }
  int node_of(int gpu) const { return gpu / spec_.gpus_per_node; }
  int domain_of(int gpu) const { return gpu / spec_.gpus_per_domain; }
  /// GPUs of one island reach each other without a NIC: a node, or a domain that spans nodes.
  int island_of(int gpu) const { return gpu / gpus_per_island(); }
  int gpus_per_island() const { return std::max(spec_.gpus_per_node, spec_.gpus_per_domain); }
  bool is_dead(int gpu) const { return dead_nodes_[node_of(gpu)]; }

  const std::vector<Device>& devices() const { return wiring_.devices; }
  const std::vector<Link>& links() const { return wiring_.links; }
  /// "node3/gpu0", "leaf2": the names that `dead_links` and `slow_links` use.
  std::string device_name(int device) const;
  int nic_device(int node, int nic) const { return gpus() + node * spec_.nics_per_node + nic; }
  /// The NICs that a GPU sends through, by their number in its node.
  std::span<const int> nics_near(int gpu) const { return near_nics_[gpu % spec_.gpus_per_node]; }
  /// Between two GPUs of one mesh or bridged pair, or two sockets of one node.
  int direct_link(int from, int to) const;
  /// That of a GPU's domain, in which it is chip `gpu % gpus_per_domain`; null where it is none.
  const Torus* torus_of(int gpu) const { return tori_.empty() ? nullptr : &tori_[domain_of(gpu)]; }
  /// From a GPU to the next along an axis of its torus.
  int torus_link(int gpu, std::size_t axis) const { return torus_links_[gpu][axis]; }
  /// The scale-out switches and their links.
  const Fabric& fabric() const { return *fabric_; }

 private:
  void wire_host(int node);
  void wire_scale_up();
  void wire_torus(int first, int count);
  void apply_faults();

  ClusterSpec spec_;
  int nodes_;
  Wiring wiring_;
  std::vector<bool> dead_nodes_;
  std::vector<std::vector<int>> near_nics_;
  std::vector<int> first_socket_link_;  ///< Of each node.
  std::vector<int> first_mesh_link_;    ///< Of each domain.
  std::vector<Torus> tori_;             ///< Of each domain.
  std::vector<std::array<int, Torus::most_axes>> torus_links_;
  std::shared_ptr<const Fabric> fabric_;
};

}  // namespace rackcast
