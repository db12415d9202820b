// Readers for the topology files that sites already have: those of one node, and those of a fabric.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "topologies/cluster_spec.hpp"

namespace rackcast {

/// One node as a dump shows it.
struct DumpedNode {
  int gpus = 0;
  std::set<std::string> parts;  ///< The GPUs' names or PCI ids, where the file has them.
  std::optional<int> nics;      ///< Unset where the dump does not show the PCIe tree.
  std::vector<PcieBranch> branches;
  std::optional<ScaleUpKind> kind;  ///< Unset where the dump does not show the GPUs' own links.
  int links = 0;                    ///< NVLinks or xGMI links of each GPU.
  bool xgmi = false;
  int domain = 0;  ///< GPUs that those links join.
  std::optional<Bandwidth> pcie_bandwidth;
  std::optional<Bandwidth> nic_bandwidth;
};

struct DumpedFabric {
  Value map;                  ///< A cluster's `scale_out`, and whatever else the file gives.
  std::set<int> block_nodes;  ///< The sizes of Slurm's blocks.
};

/// A dump's text, without the marks of a terminal.
struct Dump {
  std::string path;
  std::string text;
  std::vector<std::string>& notes;  ///< What the file leaves out.
};

Dump read_dump(const std::string& path, std::vector<std::string>& notes);
bool is_topology_dump(const Dump& dump);
/// Nothing for the dump of a fabric.
std::optional<DumpedNode> read_dumped_node(const Dump& dump);
DumpedFabric read_dumped_fabric(const Dump& dump);

/// A cluster's map for such nodes, with only the NICs that their GPUs send through.
Value describe_node(DumpedNode node, const Accelerator& gpu);
/// Sets `kind`, `links` and `domain` from the count of links between each two GPUs.
void classify_links(const std::vector<std::vector<int>>& between, const Dump& dump,
                    DumpedNode& node);

bool is_nvidia_smi(const std::string& text);
DumpedNode read_nvidia_smi(const Dump& dump);
bool is_rocm_smi(const std::string& text);
DumpedNode read_rocm_smi(const Dump& dump);
bool is_nccl_xml(const std::string& text);
DumpedNode read_nccl_xml(const Dump& dump);
/// topology.conf, topology.yaml or `scontrol show topology`. Nodes are numbered as they first
/// appear.
bool is_slurm_topology(const std::string& text);
DumpedFabric read_slurm_topology(const Dump& dump);
/// Nodes are numbered in the order of their names.
bool is_ibnetdiscover(const std::string& text);
DumpedFabric read_ibnetdiscover(const Dump& dump);

}  // namespace rackcast
