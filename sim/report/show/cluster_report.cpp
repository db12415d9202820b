#include "sim/report/show/cluster_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.hpp"
#include "topologies/fabric.hpp"

namespace rackcast {
namespace {

constexpr int largest_shown_group = 1024;
constexpr std::array<double, 6> shown_sizes{1e3, 1e5, 1e6, 1e7, 1e8, 1e9};
constexpr std::array shown_collectives{Collective::all_reduce, Collective::all_gather,
                                       Collective::all_to_all};

double in_gb_s(Bandwidth rate) { return rate / gigabytes_per_second(1); }

std::string_view end_name(DeviceKind kind) {
  constexpr std::array<std::string_view, 10> names{
      "GPU",  "NIC",   "CPU",  "PCIe switch", "scale-up switch",
      "leaf", "spine", "core", "router",      "switch"};
  return names.at(static_cast<std::size_t>(kind));
}

/// The links between two kinds of device.
struct TierRow {
  int links = 0;
  int dead = 0;
  Bandwidth total;
  Bandwidth slowest{1e300};
};

Value describe_tiers(const Cluster& cluster) {
  std::map<std::tuple<Tier, DeviceKind, DeviceKind>, TierRow> rows;
  for (std::size_t id = 0; id < cluster.links().size(); id += 2) {
    const Link& link = cluster.links()[id];
    TierRow& row =
        rows[{link.tier, cluster.devices()[link.from].kind, cluster.devices()[link.to].kind}];
    ++row.links;
    row.total += link.capacity;
    if (link.capacity.value == 0) {
      ++row.dead;
    } else {
      row.slowest = std::min(row.slowest, link.capacity);
    }
  }
  Value tiers = Value::list();
  for (const auto& [key, row] : rows) {
    const auto [tier, from, to] = key;
    tiers.push(Value::map({{"tier", name_of(tier)},
                           {"joins", fmt::format("{} - {}", end_name(from), end_name(to))},
                           {"links", row.links},
                           {"dead_links", row.dead},
                           {"slowest_link_gb_s", in_gb_s(std::min(row.slowest, row.total))},
                           {"total_gb_s", in_gb_s(row.total)},
                           {"gb_s_per_gpu", in_gb_s(row.total) / cluster.gpus()}}));
  }
  return tiers;
}

/// The switches that NICs are plugged into.
std::size_t leaves_of(const Cluster& cluster) {
  std::set<int> leaves;
  for (const Device& device : cluster.devices()) {
    if (device.kind == DeviceKind::nic && device.port >= 0)
      leaves.insert(cluster.links()[device.port].to);
  }
  return cluster.switches() == 0 ? 0 : std::min<std::size_t>(leaves.size(), cluster.switches());
}

/// The living GPUs of the first node, of the first island, and of all the cluster.
std::vector<Group> shown_groups(const Cluster& cluster) {
  Group living;
  const int per_node = cluster.spec().gpus_per_node;
  const int most = std::max(1, largest_shown_group / per_node) * per_node;
  for (int gpu = 0; gpu < cluster.gpus() && std::ssize(living) < most; ++gpu) {
    if (!cluster.is_dead(gpu)) living.push_back(gpu);
  }
  std::vector<Group> groups;
  if (!cluster.spec().unknown_gpu.empty()) return groups;
  for (const int wanted : {per_node, cluster.gpus_per_island(), most}) {
    const Group group(living.begin(), living.begin() + std::min<int>(wanted, std::ssize(living)));
    if (group.size() > 1 && (groups.empty() || groups.back() != group)) groups.push_back(group);
  }
  return groups;
}

Value describe_collective(const Network& network, Collective kind, const Group& group) {
  Value map = Value::map({{"op", name_of(kind)}, {"gpus", group.size()}});
  try {
    const Curve curve = network.collective(kind, {group});
    Value times = Value::list();
    for (const double bytes : shown_sizes) {
      const Estimate estimate = curve.at(Bytes(bytes));
      const double bus = bus_factor(kind, static_cast<int>(group.size()));
      times.push(Value::map({{"bytes", bytes},
                             {"latency_us", in_us(estimate.time)},
                             {"bus_bandwidth_gb_s", in_gb_s(Bytes(bytes) / estimate.time) * bus},
                             {"algorithm", curve.algorithm(Bytes(bytes))},
                             {"standing", name_of(estimate.standing)}}));
    }
    return map.set("times", std::move(times));
  } catch (const Infeasible& cut_off) {
    return map.set("cut_off", cut_off.what());
  }
}

std::string rate_text(const Value& gb_s) { return to_text(gigabytes_per_second(gb_s.as_number())); }

std::string tiers_text(const Value& tiers) {
  constexpr auto line = "  {:<9} {:<26} {:>9} {:>13} {:>11}{}\n";
  std::string text = fmt::format(line, "tier", "joins", "links", "slowest link", "per GPU", "");
  for (const Value& row : tiers.items()) {
    const double dead = row.at("dead_links").as_number();
    text += fmt::format(line, row.at("tier").as_text(), row.at("joins").as_text(),
                        with_commas(row.at("links").as_number()),
                        rate_text(row.at("slowest_link_gb_s")), rate_text(row.at("gb_s_per_gpu")),
                        dead > 0 ? fmt::format("  ({} dead)", with_commas(dead)) : "");
  }
  return text;
}

std::string collective_text(const Value& collective) {
  std::string text = fmt::format("\n{} among {} GPUs\n", collective.at("op").as_text(),
                                 with_commas(collective.at("gpus").as_number()));
  if (const Value* reason = collective.find("cut_off"))
    return text + "  " + reason->as_text() + "\n";
  constexpr auto line = "  {:>8} {:>9} {:>14}  {:<12} {}\n";
  text += fmt::format(line, "size", "time", "bus bandwidth", "algorithm", "standing");
  for (const Value& row : collective.at("times").items()) {
    text += fmt::format(line, to_text(Bytes(row.at("bytes").as_number())),
                        to_text(microseconds(row.at("latency_us").as_number())),
                        rate_text(row.at("bus_bandwidth_gb_s")), row.at("algorithm").as_text(),
                        row.at("standing").as_text());
  }
  return text;
}

}  // namespace

Value cluster_summary(const Network& network) {
  const Cluster& cluster = network.cluster();
  const ClusterSpec& spec = cluster.spec();
  Value collectives = Value::list();
  for (const Group& group : shown_groups(cluster)) {
    for (const Collective kind : shown_collectives) {
      collectives.push(describe_collective(network, kind, group));
    }
  }
  return Value::map({{"name", spec.name},
                     {"gpu", spec.gpu.name},
                     {"nodes", cluster.nodes()},
                     {"gpus", cluster.gpus()},
                     {"nics", cluster.nics()},
                     {"switches", cluster.switches()},
                     {"leaves", leaves_of(cluster)},
                     {"gpus_per_node", spec.gpus_per_node},
                     {"gpus_per_domain", spec.gpus_per_domain},
                     {"scale_up", name_of(spec.scale_up.kind)},
                     {"scale_out", name_of(spec.scale_out.kind)},
                     {"bisection_gb_s", in_gb_s(bisection_bandwidth(cluster))},
                     {"tiers", describe_tiers(cluster)},
                     {"collectives", collectives}});
}

std::string cluster_text(const Network& network) {
  const Cluster& cluster = network.cluster();
  const ClusterSpec& spec = cluster.spec();
  const Value summary = cluster_summary(network);
  std::string text = fmt::format("{}: {} {} in {} node(s) of {}\n", printable(spec.name),
                                 with_commas(cluster.gpus()),
                                 spec.unknown_gpu.empty() ? printable(spec.gpu.name) : "GPUs",
                                 with_commas(cluster.nodes()), spec.gpus_per_node);
  if (!spec.unknown_gpu.empty()) {
    text += fmt::format(
        "The GPU is unknown, so rates and counts that the file lacks are stand-ins.\n{}\n",
        printable(spec.unknown_gpu));
  }
  text += fmt::format("Scale-up   {}, {} a GPU, domains of {}{}\n", name_of(spec.scale_up.kind),
                      to_text(spec.scale_up.bandwidth), spec.gpus_per_domain,
                      spec.scale_up.reduction ? ", reducing in the switch" : "");
  const double leaves = summary.at("leaves").as_number();
  text += cluster.nics() == 0
              ? "Scale-out  no NICs\n"
              : fmt::format(
                    "Scale-out  {}, {} NICs of {} Gb/s, {} switches{}, oversubscribed {}:1\n",
                    name_of(spec.scale_out.kind), with_commas(cluster.nics()),
                    number_text(8 * in_gb_s(spec.nic_bandwidth)), with_commas(cluster.switches()),
                    leaves > 1 ? fmt::format(" ({} leaves)", with_commas(leaves)) : "",
                    number_text(spec.scale_out.oversubscription));
  text += fmt::format("Bisection  {} one way\n\n", rate_text(summary.at("bisection_gb_s")));
  text += tiers_text(summary.at("tiers"));
  for (const Value& collective : summary.at("collectives").items()) {
    text += collective_text(collective);
  }
  return text;
}

}  // namespace rackcast
