#include "sim/report/show/cluster_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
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
  Tier tier = Tier::fabric;
  std::string joins;
  int links = 0;
  int dead = 0;
  Bandwidth total;
  Bandwidth slowest;  ///< Of the living links.
};

using TierRows = std::map<std::tuple<Tier, DeviceKind, DeviceKind>, TierRow>;

TierRows tier_rows(const Cluster& cluster) {
  TierRows by_ends;
  for (std::size_t id = 0; id < cluster.links().size(); id += 2) {
    const Link& link = cluster.links()[id];
    const DeviceKind from = cluster.devices()[link.from].kind;
    const DeviceKind to = cluster.devices()[link.to].kind;
    TierRow& row = by_ends[{link.tier, from, to}];
    if (row.links == 0) row = {link.tier, fmt::format("{} - {}", end_name(from), end_name(to))};
    ++row.links;
    // A link between two GPUs serves both.
    row.total += link.capacity * (from == DeviceKind::gpu && to == DeviceKind::gpu ? 2 : 1);
    if (link.capacity.value == 0) {
      ++row.dead;
    } else if (row.slowest.value == 0 || link.capacity < row.slowest) {
      row.slowest = link.capacity;
    }
  }
  return by_ends;
}

/// The switches that NICs are plugged into.
std::size_t leaves_of(const Cluster& cluster) {
  std::set<int> leaves;
  for (const Device& device : cluster.devices()) {
    if (device.kind == DeviceKind::nic && device.port >= 0)
      leaves.insert(cluster.devices()[cluster.links()[device.port].to].first_switch);
  }
  return std::min<std::size_t>(leaves.size(), cluster.switches());
}

/// The living GPUs of the first node, of the first island, and of all the cluster.
std::vector<Group> shown_groups(const Cluster& cluster) {
  if (!cluster.spec().unknown_gpu.empty()) return {};
  Group living;
  const int per_node = cluster.spec().gpus_per_node;
  const int most = std::max(1, largest_shown_group / per_node) * per_node;
  for (int gpu = 0; gpu < cluster.gpus() && std::ssize(living) < most; ++gpu) {
    if (!cluster.is_dead(gpu)) living.push_back(gpu);
  }
  std::vector<Group> groups;
  for (const int wanted : {per_node, cluster.gpus_per_island(), most}) {
    const Group group(living.begin(), living.begin() + std::min<int>(wanted, std::ssize(living)));
    if (group.size() > 1 && (groups.empty() || groups.back() != group)) groups.push_back(group);
  }
  return groups;
}

struct CollectiveTimes {
  struct AtSize {
    Bytes size;
    Estimate estimate;
    double bus_gb_s = 0;
    std::string algorithm;
  };

  Collective kind = Collective::all_reduce;
  int gpus = 0;
  std::vector<AtSize> times;
  std::optional<std::string> cut_off;  ///< Why the GPUs cannot reach each other.
};

std::vector<CollectiveTimes> shown_times(const Network& network) {
  std::vector<CollectiveTimes> all;
  for (const Group& group : shown_groups(network.cluster())) {
    for (const Collective kind : shown_collectives) {
      auto& one = all.emplace_back(CollectiveTimes{kind, static_cast<int>(group.size())});
      try {
        const Curve curve = network.collective(kind, {group});
        for (const double bytes : shown_sizes) {
          const Bytes size(bytes);
          const Estimate estimate = curve.at(size);
          one.times.push_back({size, estimate,
                               in_gb_s(size / estimate.time) * bus_factor(kind, one.gpus),
                               std::string(curve.algorithm(size))});
        }
      } catch (const Infeasible& reason) {
        one.cut_off = reason.what();
      }
    }
  }
  return all;
}

Value collective_fields(const CollectiveTimes& one) {
  Value map = Value::map({{"op", name_of(one.kind)}, {"gpus", one.gpus}});
  if (one.cut_off) return map.set("cut_off", one.cut_off);
  return map.set("times", Value::list_of(one.times, [](const CollectiveTimes::AtSize& at) {
                   return Value::map({{"bytes", at.size.value},
                                      {"latency_us", in_us(at.estimate.time)},
                                      {"bus_bandwidth_gb_s", at.bus_gb_s},
                                      {"algorithm", at.algorithm},
                                      {"standing", name_of(at.estimate.standing)}});
                 }));
}

std::string scale_out_words(const Cluster& cluster) {
  if (cluster.nics() == 0) return "no NICs";
  const ClusterSpec& spec = cluster.spec();
  const std::size_t leaves = leaves_of(cluster);
  return fmt::format("{}, {} of {} Gb/s, {} switch{}{}, oversubscribed {}:1",
                     name_of(spec.scale_out.kind), counted(cluster.nics(), "NIC"),
                     number_text(8 * in_gb_s(spec.nic_bandwidth)), amount_text(cluster.switches()),
                     cluster.switches() == 1 ? "" : "es",
                     leaves > 1 ? fmt::format(" ({} leaves)", amount_text(leaves)) : "",
                     number_text(spec.scale_out.oversubscription));
}

}  // namespace

Value cluster_summary(const Network& network) {
  const Cluster& cluster = network.cluster();
  const ClusterSpec& spec = cluster.spec();
  const auto tier_fields = [&](const TierRows::value_type& entry) {
    const TierRow& row = entry.second;
    return Value::map({{"tier", name_of(row.tier)},
                       {"joins", row.joins},
                       {"links", row.links},
                       {"dead_links", row.dead},
                       {"slowest_link_gb_s", in_gb_s(row.slowest)},
                       {"total_gb_s", in_gb_s(row.total)},
                       {"gb_s_per_gpu", in_gb_s(row.total) / cluster.gpus()}});
  };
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
                     {"tiers", Value::list_of(tier_rows(cluster), tier_fields)},
                     {"collectives", Value::list_of(shown_times(network), collective_fields)}});
}

Page cluster_page(const Network& network) {
  const Cluster& cluster = network.cluster();
  const ClusterSpec& spec = cluster.spec();
  const bool known = spec.unknown_gpu.empty();
  Page page;
  page.title(
      fmt::format("{}: {} {} in {} of {}", spec.name, amount_text(cluster.gpus()),
                  known ? spec.gpu.name : "GPUs", counted(cluster.nodes(), "node"),
                  spec.gpus_per_node),
      known ? "" : "The GPU is unknown, so rates and counts that the file lacks are stand-ins.");
  page.note(spec.unknown_gpu);
  page.paragraph(fmt::format("Scale-up: {}, {} a GPU, domains of {}{}", name_of(spec.scale_up.kind),
                             to_text(spec.scale_up.bandwidth), spec.gpus_per_domain,
                             spec.scale_up.reduction ? ", reducing in the switch" : ""));
  page.paragraph("Scale-out: " + scale_out_words(cluster));
  page.paragraph("Bisection: " + to_text(bisection_bandwidth(cluster)) + " one way");
  CellRows tiers{{"tier", "joins", "links", "slowest link", "per GPU", ""}};
  for (const auto& [ends, row] : tier_rows(cluster)) {
    tiers.push_back({std::string(name_of(row.tier)), row.joins, amount_text(row.links),
                     to_text(row.slowest), to_text(row.total / cluster.gpus()),
                     row.dead > 0 ? fmt::format("({} dead)", amount_text(row.dead)) : ""});
  }
  page.heading("Links");
  page.table(tiers);
  for (const CollectiveTimes& one : shown_times(network)) {
    page.heading(fmt::format("{} among {}", name_of(one.kind), counted(one.gpus, "GPU")));
    if (one.cut_off) page.paragraph(*one.cut_off);
    CellRows rows{{"size", "time", "bus bandwidth", "algorithm", "standing"}};
    for (const auto& [size, estimate, bus_gb_s, algorithm] : one.times) {
      rows.push_back({to_text(size), to_text(estimate.time),
                      to_text(gigabytes_per_second(bus_gb_s)), algorithm,
                      std::string(name_of(estimate.standing))});
    }
    page.table(rows);
  }
  return page;
}

}  // namespace rackcast
