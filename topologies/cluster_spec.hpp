// A cluster as the user describes it: its nodes, their scale-up links and the network between them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "topologies/accelerator.hpp"

namespace rackcast {

inline constexpr int max_cluster_gpus = 1 << 20;

enum class ScaleUpKind : std::uint8_t { switched, mesh, pairs, pcie, torus };
enum class ScaleOutKind : std::uint8_t { fat_tree, rail, dragonfly, torus, graph };
enum class PathChoice : std::uint8_t { adaptive, ecmp };

std::string_view name_of(ScaleUpKind kind);
std::string_view name_of(ScaleOutKind kind);

struct ScaleUp {
  ScaleUpKind kind = ScaleUpKind::switched;
  Bandwidth bandwidth;     ///< All of one GPU's links together.
  bool reduction = false;  ///< The switch adds and multicasts (NVLS).
  /// Of a torus: the sides of a whole domain, each a power of two.
  std::vector<int> shape;
  std::vector<double> link_widths;  ///< Each axis's links beside the others'. Empty: all alike.
  /// A part of the domain with so many chips on every side is closed into a torus too. 0: none is.
  int wraps_from = 0;
};

/// Devices that hang from one socket, directly or behind one PCIe switch.
struct PcieBranch {
  int socket = 0;
  bool switched = false;
  std::vector<int> gpus;
  std::vector<int> nics;
};

/// The NICs behind a branch's switch, else those on its socket, else all of the node's.
std::vector<int> nearest_nics(std::span<const PcieBranch> branches, const PcieBranch& branch);

struct GraphSwitch {
  std::string name;
  std::vector<int> nodes;                  ///< Whose NICs it serves.
  std::vector<int> nics;                   ///< Which of those nodes' NICs; empty for all.
  std::vector<std::pair<int, int>> ports;  ///< Single NICs that it serves too, as node and NIC.
};

struct GraphLink {
  int from = 0;  ///< Indices of switches.
  int to = 0;
  std::optional<Bandwidth> bandwidth;
  double width = 1;  ///< Without a bandwidth: that of so many nodes' NICs, before oversubscription.
  std::optional<Duration> latency;
};

/// A count of 0 is chosen from the cluster's size and the switches' ports.
struct ScaleOut {
  ScaleOutKind kind = ScaleOutKind::fat_tree;
  PathChoice routing = PathChoice::adaptive;
  bool pxn = true;
  Duration latency;  ///< Of one cable and the switch behind it.
  int switch_ports = 64;
  int nodes_per_leaf = 0;
  int leaves_per_pod = 0;  ///< In a dragonfly, the routers of a group.
  int tiers = 0;
  double oversubscription = 1;
  double core_oversubscription = 1;
  std::vector<int> shape;              ///< Of a torus.
  std::optional<Bandwidth> bandwidth;  ///< Of one link of a torus.
  std::vector<GraphSwitch> switches;
  std::vector<GraphLink> links;
  Place place;
};

/// Scales every link of a node, or those between two devices. A factor of 0 is dead.
struct Fault {
  std::optional<int> node;
  std::string from;
  std::string to;
  double factor = 0;
  Place place;
};

/// A node that goes down during a run.
struct Failure {
  int node = 0;
  Duration at;
  std::optional<Duration> back_after;  ///< Unset: never.
  Place place;
};

struct ClusterSpec {
  std::string name;
  std::string preset;  ///< The preset it is or derives from; may be empty.
  Accelerator gpu;
  std::optional<int> nodes;  ///< Unset: as many as the deployment needs.
  int gpus_per_node = 8;
  int gpus_per_domain = 8;   ///< GPUs in one scale-up domain: 72 on NVL72.
  Bandwidth host_bandwidth;  ///< Between one GPU and its host's memory.
  Bandwidth socket_bandwidth;
  std::vector<PcieBranch> branches;
  ScaleUp scale_up;
  int nics_per_node = 8;
  Bandwidth nic_bandwidth;
  ScaleOut scale_out;
  std::vector<Fault> faults;
  std::vector<Failure> failures;
  Value discovered;  ///< What rackcast-calibrate saw on the machines; kept, never interpreted.
  /// Why the GPU is not known, in a cluster from `load_cluster_links`; else empty.
  std::string unknown_gpu;
  /// What a topology dump leaves to the usual server. To be shown as warnings.
  std::vector<std::string> notes;
};

EmbeddedFolder cluster_presets();
/// `spec` is a preset's name, a file (a topology dump too) or a map.
ClusterSpec load_cluster(const Value& spec);
/// The same, but a dump need not say which GPU it shows. Such a cluster can be drawn, not
/// simulated.
ClusterSpec load_cluster_links(const Value& spec);
/// A map that `load_cluster` reads back to the same cluster.
Value describe(const ClusterSpec& spec);
Value cluster_schema();

}  // namespace rackcast
