// Reads the XML that NCCL_TOPO_DUMP_FILE writes and NCCL_TOPO_FILE takes.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "base/text.hpp"
#include "topologies/dumps/dump.hpp"

namespace rackcast {
namespace {

constexpr int deepest_tree = 32;
constexpr std::size_t most_xml_devices = 512;

// PCI class codes.
constexpr std::string_view display_class = "0x03";
constexpr std::string_view network_class = "0x02";
constexpr std::string_view nvswitch_class = "0x0680";

bool has_class(pugi::xml_node element, const char* attribute, std::string_view prefix) {
  return std::string_view(element.attribute(attribute).value()).starts_with(prefix);
}

struct PciGpu {
  pugi::xml_node element;
  std::string bus;
  std::size_t branch = 0;
};

struct PciTree {
  std::vector<PcieBranch> branches;
  std::vector<PciGpu> gpus;
  std::vector<pugi::xml_node> nics;

  /// Nested switches count as one: their devices meet without the CPU.
  void gather(pugi::xml_node element, int depth) {
    const std::string_view name = element.name();
    if (name == "nic" || has_class(element, "class", network_class)) {
      branches.back().nics.push_back(static_cast<int>(nics.size()));
      nics.push_back(element);
    } else if (has_class(element, "class", display_class) || !element.child("gpu").empty()) {
      gpus.push_back(
          {element, lower_case(element.attribute("busid").value()), branches.size() - 1});
    } else if (name == "pci" && depth < deepest_tree) {
      branches.back().switched = true;
      for (const pugi::xml_node child : element.children()) gather(child, depth + 1);
    }
  }
};

PciTree read_tree(pugi::xml_node system) {
  PciTree tree;
  int socket = 0;
  for (const pugi::xml_node cpu : system.children("cpu")) {
    for (const pugi::xml_node child : cpu.children()) {
      tree.branches.push_back({.socket = socket});
      tree.gather(child, 0);
    }
    ++socket;
  }
  // CUDA's numbers where the file has them, else the order of the bus.
  std::ranges::stable_sort(tree.gpus, {}, [](const PciGpu& gpu) {
    return std::pair(gpu.element.child("gpu").attribute("dev").as_int(), gpu.bus);
  });
  for (int gpu = 0; gpu < std::ssize(tree.gpus); ++gpu) {
    tree.branches[tree.gpus[gpu].branch].gpus.push_back(gpu);
  }
  return tree;
}

/// That of the NICs beside the GPUs, which are the fastest; a NIC's ports add up.
std::optional<Bandwidth> fastest_nic(const std::vector<pugi::xml_node>& nics) {
  constexpr double bytes_per_megabit = 1e6 / 8;
  double fastest = 0;
  for (const pugi::xml_node nic : nics) {
    const bool wrapped = !nic.child("nic").empty();
    double megabits = 0;
    for (const auto net : (wrapped ? nic.child("nic") : nic).children("net")) {
      megabits += net.attribute("speed").as_double();
    }
    fastest = std::max(fastest, megabits);
  }
  return fastest > 0 ? std::optional(Bandwidth(fastest * bytes_per_megabit)) : std::nullopt;
}

void read_nvlinks(const std::vector<PciGpu>& gpus, const Dump& dump, DumpedNode& node) {
  std::map<std::string, int> by_bus;
  for (int gpu = 0; gpu < node.gpus; ++gpu) by_bus[gpus[gpu].bus] = gpu;
  std::vector<std::vector<int>> between(node.gpus, std::vector<int>(node.gpus));
  std::vector<int> to_switches(node.gpus);
  bool peerless = false;
  for (int gpu = 0; gpu < node.gpus; ++gpu) {
    for (const pugi::xml_node link : gpus[gpu].element.child("gpu").children()) {
      const std::string_view kind = link.name();
      if (kind != "nvlink" && kind != "xgmi") continue;
      node.xgmi = kind == "xgmi";  // As RCCL writes it.
      const int count = std::clamp(link.attribute("count").as_int(), 0, 1000);
      const auto peer = by_bus.find(lower_case(link.attribute("target").value()));
      if (has_class(link, "tclass", nvswitch_class)) {
        to_switches[gpu] += count;
      } else if (peer == by_bus.end() || peer->second == gpu) {
        peerless = true;
      } else {
        between[gpu][peer->second] += count;
      }
    }
  }
  if (peerless) {
    dump.notes.push_back(
        fmt::format("{}: some NVLinks lead to no other GPU, so they are left out; set "
                    "scale_up to use them",
                    dump.path));
  }
  if (std::ranges::min(to_switches) > 0) {
    node.kind = ScaleUpKind::switched;
    node.links = std::ranges::min(to_switches);
    node.domain = node.gpus;
  } else if (!gpus.front().element.child("gpu").empty()) {
    // Without <gpu> elements the file is a PCI skeleton, and NCCL finds the NVLinks itself.
    classify_links(between, dump, node);
  }
}

}  // namespace

bool is_nccl_xml(const std::string& text) {
  return text.find("<system") != std::string::npos &&
         (trim(text).starts_with('<') || text.find("</system>") != std::string::npos);
}

DumpedNode read_nccl_xml(const Dump& dump) {
  const auto& [path, text, notes] = dump;
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    const auto before = std::string_view(text).substr(0, parsed.offset);
    throw InputError({path, static_cast<int>(std::ranges::count(before, '\n')) + 1},
                     fmt::format("not well-formed XML ({}); give the whole file as NCCL wrote it",
                                 parsed.description()));
  }
  const PciTree tree = read_tree(document.child("system"));
  if (tree.gpus.empty() || tree.gpus.size() + tree.nics.size() > most_xml_devices) {
    throw InputError({path}, fmt::format("expected at least one GPU (PCI class 0x03) under "
                                         "<system><cpu>, and at most {} GPUs and NICs",
                                         most_xml_devices));
  }
  DumpedNode node{.gpus = static_cast<int>(tree.gpus.size()),
                  .nics = static_cast<int>(tree.nics.size()),
                  .branches = tree.branches,
                  .nic_bandwidth = fastest_nic(tree.nics)};
  read_nvlinks(tree.gpus, dump, node);
  for (const PciGpu& gpu : tree.gpus) {
    const unsigned vendor = gpu.element.attribute("vendor").as_uint();
    const unsigned device = gpu.element.attribute("device").as_uint();
    if (vendor != 0 && device != 0) node.parts.insert(fmt::format("{:04x}:{:04x}", vendor, device));
  }

  const pugi::xml_node first = tree.gpus.front().element;
  const int gigatransfers = first.attribute("link_speed").as_int();
  const double lanes = first.attribute("link_width").as_int();
  if (gigatransfers > 0 && lanes > 0) {
    node.pcie_bandwidth = gigabytes_per_second(gigatransfers * lanes / 8);
  }
  return node;
}

}  // namespace rackcast
