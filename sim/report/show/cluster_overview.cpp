// Draws a cluster as its tiers, with their counts and the bandwidth between them.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/show/cluster_report.hpp"

namespace rackcast {
namespace {

/// Narrow enough for a phone.
constexpr double overview_width = 420;
constexpr double overview_margin = 8;
constexpr double inner_width = overview_width - 2 * overview_margin;

class Overview {
 public:
  /// A titled box with a mark for each of `count` things, or for each few where they are many. A
  /// `group` of them stands apart from the next.
  void add_tier(const std::string& title, int count, int group, std::string_view colour,
                const std::set<int>& dead = {}) {
    constexpr int most_marks = 256;
    constexpr int most_in_row = 36;
    constexpr double largest_pitch = 24;
    constexpr double title_height = 24;
    int each = 1;
    while (ceil_div(count, each) > most_marks) each *= each == 1 && group > 1 ? group : 2;
    const int marks = ceil_div(count, each);
    group = each == 1 && group <= most_in_row ? group : 1;
    const int in_row = std::min(marks, group > 1 ? most_in_row / group * group : 32);
    const int gaps = group > 1 ? (in_row - 1) / group : 0;
    const double pitch = std::min(largest_pitch, inner_width / (in_row + gaps));
    const double height = title_height + pitch * ceil_div(marks, in_row) + overview_margin;
    body_ += fmt::format(R"(<rect y="{}" width="{}" height="{:.1f}" rx="5" fill="#f3f5f8"/>)", y_,
                         overview_width, height);
    add_words(title + (each > 1 ? fmt::format("; a mark is {}", with_commas(each)) : ""), y_ + 17,
              true);
    const double left = (overview_width - pitch * (in_row + gaps)) / 2;
    for (int mark = 0; mark < marks; ++mark) {
      const int column = mark % in_row + (group > 1 ? mark % in_row / group : 0);
      const int row = mark / in_row;
      const auto first_dead = dead.lower_bound(mark * each);
      body_ += fmt::format(
          R"(<rect x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{2:.1f}" rx="2" fill="{3}"/>)",
          left + pitch * (column + 0.1), y_ + title_height + pitch * row, 0.8 * pitch,
          first_dead != dead.end() && *first_dead < (mark + 1) * each ? "#d62728" : colour);
    }
    body_ += "\n";
    y_ += height;
  }

  /// Between the tier above and the next.
  void add_links(const std::string& words) {
    constexpr double height = 30;
    for (const double x : {0.05, 0.08, 0.11, 0.89, 0.92, 0.95})
      body_ += fmt::format(R"(<path d="M{:.0f} {:.1f}v{}" stroke="#8793a3"/>)", x * overview_width,
                           y_, height);
    add_words(words, y_ + 19, false);
    y_ += height;
  }

  void add_caption(const std::string& words) {
    constexpr double height = 36;
    add_words(words, y_ + 28, false);
    y_ += height;
  }

  std::string svg() const {
    constexpr double zoom = 1.2;
    return fmt::format(
        R"(<svg viewBox="0 0 {} {:.0f}" width="{}" font-size="12.5" role="img" aria-label="The cluster's tiers">
{}</svg>
)",
        overview_width, y_ + 1, zoom * overview_width, body_);
  }

 private:
  void add_words(const std::string& words, double y, bool is_title) {
    body_ += fmt::format(
        R"(<text x="{}" y="{:.1f}" text-anchor="middle" {}>{}</text>)", overview_width / 2, y,
        is_title ? R"(font-weight="600")" : R"(fill="#596575")", escape_html(words));
  }

  std::string body_;
  double y_ = 0;
};

void add_switch_tiers(const Cluster& cluster, Overview& overview) {
  using enum DeviceKind;
  const std::vector<Device>& devices = cluster.devices();
  std::map<DeviceKind, std::set<int>> switches;
  for (const Device& device : devices) {
    for (int part = 0; part < device.switches; ++part)
      switches[device.kind].insert(device.first_switch + part);
  }
  std::map<DeviceKind, Bandwidth> downwards;
  for (const Link& link : cluster.links()) {
    const DeviceKind kind = devices[link.from].kind;
    if (link.tier >= Tier::nic && kind > devices[link.to].kind) downwards[kind] += link.capacity;
  }
  for (const auto& [kind, name] : {std::pair(named_switch, "switch"),
                                   {router, "router"},
                                   {core, "core switch"},
                                   {spine, "spine switch"},
                                   {leaf, "leaf switch"}}) {
    const auto count = static_cast<int>(switches[kind].size());
    if (count == 0) continue;
    overview.add_tier(fmt::format("{} {}{}", with_commas(count), name,
                                  count == 1       ? ""
                                  : kind == router ? "s"
                                                   : "es"),
                      count, 1, "#6b4c8f");
    overview.add_links(fmt::format("{} in all, {} a GPU", to_text(downwards[kind]),
                                   to_text(downwards[kind] / cluster.gpus())));
  }
}

}  // namespace

std::string cluster_overview_svg(const Cluster& cluster) {
  const ClusterSpec& spec = cluster.spec();
  Overview overview;
  add_switch_tiers(cluster, overview);
  const int nodes_per_domain = cluster.gpus_per_island() / spec.gpus_per_node;
  std::set<int> dead;
  for (int node = 0; node < cluster.nodes(); ++node) {
    if (cluster.is_dead(node * spec.gpus_per_node)) dead.insert(node);
  }
  std::string title = counted(cluster.nodes(), "node");
  if (nodes_per_domain > 1)
    title += " in " + counted(ceil_div(cluster.nodes(), nodes_per_domain), "domain");
  title += ", " + counted(cluster.gpus(), "GPU") +
           (dead.empty() ? "" : fmt::format(", {} dead", dead.size()));
  overview.add_tier(title, cluster.nodes(), nodes_per_domain, "#1f5fa8", dead);
  overview.add_caption("Inside a node");
  if (spec.nics_per_node > 0) {
    overview.add_tier(fmt::format("{} of {} Gb/s", counted(spec.nics_per_node, "NIC"),
                                  amount_text(spec.nic_bandwidth.value * 8 / 1e9)),
                      spec.nics_per_node, 1, "#e08a2e");
    overview.add_links("");
  }
  overview.add_tier(counted(spec.gpus_per_node, "GPU") +
                        (spec.gpus_per_domain > 1
                             ? fmt::format(", each at {} in a domain of {}",
                                           to_text(spec.scale_up.bandwidth), spec.gpus_per_domain)
                             : ""),
                    spec.gpus_per_node, 1, "#3d9a8b");
  return overview.svg();
}

}  // namespace rackcast
