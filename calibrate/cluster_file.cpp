#include "calibrate/cluster_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "topologies/cluster.hpp"

namespace rackcast::bench {
namespace {

std::string rate_text(Bandwidth rate) { return number_text(rate.value / 1e9, 4) + " GB/s"; }
std::string size_text(std::int64_t bytes) { return fmt::format("{} MiB", bytes >> 20); }

Value measured_peaks(const Findings& findings) {
  using enum GemmType;
  const std::map<GemmType, std::string_view> keys{
      {bf16, "bf16"}, {fp8, "fp8"}, {int8, "int8"}, {nvfp4, "fp4"}, {fp32, "bf16"}};
  Value peaks = Value::map();
  for (const auto& [type, key] : keys) {
    if (!findings.math.contains(type)) continue;
    peaks.set(key, number_text(findings.math.at(type).value / 1e12, 4) + " TFLOPS");
  }
  return peaks;
}

Value describe_gpu(const DeviceInfo& device, const Findings& findings) {
  const std::string preset = gpu_preset_of(device);
  Value gpu;
  if (preset.empty()) {
    gpu.set("name", gpu_label(device))
        .set("architecture", device.architecture)
        .set("sms", device.sms);
  } else {
    gpu.set("preset", preset);
  }
  // A core has no memory of its own. Its preset's nominal amount lets a small model fit.
  if (device.is_gpu) gpu.set("memory", size_text(device.memory));
  gpu.set("l2", size_text(device.cache));
  if (!device.is_gpu || preset.empty()) {
    return gpu
        .set("memory_bandwidth", rate_text(std::max(device.memory_bandwidth, findings.memory)))
        .set("peak", measured_peaks(findings))
        .set("source", "the best rates that rackcast-calibrate measured");
  }
  // The same chip is sold with other memory: H100 NVL, GH200 144G.
  constexpr double same_memory = 0.1;
  const double ratio = device.memory_bandwidth / load_accelerator(preset).memory_bandwidth;
  if (ratio > 0 && std::abs(ratio - 1) > same_memory) {
    gpu.set("memory_bandwidth", rate_text(device.memory_bandwidth));
  }
  return gpu;
}

/// The cluster preset built on this GPU; empty where there is none.
std::string server_of(const DeviceInfo& device) {
  const std::string gpu = gpu_preset_of(device);
  for (const std::string_view name : names_in(cluster_presets())) {
    if (load_cluster(name).gpu.preset == gpu) return std::string(name);
  }
  return {};
}

/// `usual` where the ranks cannot see each other's GPUs, or a node has only one.
std::string scale_up_kind(const Discovery& found, const Findings& findings,
                          const std::string& usual) {
  // Two GPUs of a mesh of four have a third of the bandwidth; behind a switch they have it all.
  constexpr double mesh_pair_share = 0.5;
  const DeviceInfo& device = found.device;
  const int per_node = found.layout.per_node();
  if (!device.is_gpu) return "switch";
  if (device.visible_peers == 0 || per_node == 1) return usual;
  if (device.nvlink_peers.empty()) return "pcie";
  if (device.nvlink_peers.size() == 1 && per_node % 2 == 0 && per_node > 2) return "pairs";
  return findings.pair < mesh_pair_share * findings.whole_node ? "mesh" : "switch";
}

/// The GPUs that NVLink joins. A preset's rack stands where the job has only a part of one.
int domain_of(const Discovery& found, const Findings& findings, const ClusterSpec* server) {
  // Far above a NIC, and far below NVLink.
  constexpr double nvlink_share = 0.4;
  const Layout& layout = found.layout;
  const bool has_racks = server != nullptr && server->gpus_per_domain > server->gpus_per_node;
  const int rack = has_racks ? server->gpus_per_domain : layout.per_node();
  if (const std::optional<int> nodes = nodes_per_domain(found)) {
    const int gpus = *nodes * layout.per_node();
    return *nodes == layout.nodes() && rack % layout.per_node() == 0 ? std::max(gpus, rack) : gpus;
  }
  const bool is_linked =
      layout.nodes() == 1 || findings.fastest_rail > nvlink_share * findings.scale_up;
  return is_linked && rack % layout.per_node() == 0 ? rack : layout.per_node();
}

/// Null where the preset's links stand, or there are none to describe.
Value describe_scale_up(const Discovery& found, const Findings& findings, const ClusterSpec* server,
                        int domain) {
  const std::string usual(server != nullptr ? name_of(server->scale_up.kind) : "switch");
  const std::string kind = scale_up_kind(found, findings, usual);
  Value links;
  if (findings.scale_up.value > 0 && (server == nullptr || kind != usual))
    links.set("kind", kind).set("bandwidth", rate_text(findings.scale_up));
  const bool has_racks = server != nullptr && server->gpus_per_domain > server->gpus_per_node;
  if (has_racks || domain > found.layout.per_node()) links.set("domain", domain);
  return links;
}

/// The fastest class of RDMA ports, since slower ones serve storage and management; a GPU's ports
/// count as one NIC. `sent` is what a node was seen to send: it stands where the ports explain
/// less.
Value describe_nics(const Discovery& found, Bandwidth sent) {
  constexpr double timing_error = 1.05;
  std::map<double, int, std::greater<>> ports;
  for (const Value& nic : found.inventories.front().at("nics").items())
    ++ports[nic.at("gigabits").as_number()];
  const auto nics = [](int count, const std::string& rate) {
    return Value::map({{"per_node", count}, {"bandwidth", rate}});
  };
  if (ports.empty()) return sent.value > 0 ? nics(1, rate_text(sent)) : Value();
  const auto [gigabits, count] = *ports.begin();
  const int used = std::min(count, found.layout.per_node());
  const int each =
      std::max(1, count / std::max(found.layout.per_node(), found.device.visible_peers + 1));
  if (sent > gigabytes_per_second(gigabits / 8) * (timing_error * each * used))
    return nics(used, rate_text(sent / used));
  return nics(used, number_text(gigabits * each) + " Gb/s");
}

Value describe_hosts(const Discovery& found) {
  const Layout& layout = found.layout;
  Value hosts = Value::list();
  for (int node = 0; node < layout.nodes(); ++node) {
    const int first = node * layout.per_node();
    Value devices = Value::list();
    for (int gpu = first; gpu < first + layout.per_node(); ++gpu) {
      Value device = found.inventories.at(layout.rank_of(gpu)).at("device");
      devices.push(device.set("rank", layout.rank_of(gpu)));
    }
    const Value& inventory = found.inventories.at(layout.rank_of(first));
    hosts.push(Value::map({{"name", layout.hosts()[node]},
                           {"versions", inventory.at("versions")},
                           {"environment", inventory.at("environment")},
                           {"nics", inventory.at("nics")},
                           {"devices", devices}}));
  }
  return hosts;
}

}  // namespace

Value describe_cluster(const Discovery& found, const Findings& findings,
                       const std::vector<std::string>& notes) {
  Value cluster = Value::map({{"name", cluster_label(found)}});
  const std::string preset = server_of(found.device);
  std::optional<ClusterSpec> spec;
  if (!preset.empty()) {
    cluster.set("preset", preset);
    spec = load_cluster(preset);
  }
  const ClusterSpec* server = spec ? &*spec : nullptr;
  cluster.set("gpu", describe_gpu(found.device, findings))
      .set("nodes", found.layout.nodes())
      .set("gpus_per_node", found.layout.per_node());
  const int domain = domain_of(found, findings, server);
  const Value links = describe_scale_up(found, findings, server, domain);
  // Inside a domain, a send between two nodes does not use their NICs.
  const Value nics =
      describe_nics(found, domain > found.layout.per_node() ? Bandwidth() : findings.scale_out);
  if (!links.is_null()) cluster.set("scale_up", links);
  if (!nics.is_null()) cluster.set("nics", nics);
  return cluster.set("discovered", Value::map({{"format", 1},
                                               {"slow", Value::list_of(findings.slow)},
                                               {"notes", Value::list_of(notes)},
                                               {"hosts", describe_hosts(found)}}));
}

}  // namespace rackcast::bench
