// Draws a cluster's graph, as DOT for Graphviz and as SVG laid out in tiers.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/show/cluster_report.hpp"

namespace rackcast {
namespace {

constexpr int most_detailed_gpus = 16;
constexpr int most_drawn_nodes = 36;
constexpr int most_switches_in_row = 40;

/// From the top of the drawing down.
enum class Row : std::uint8_t { core, spine, leaf, nic, host, gpu, scale_up };

struct Box {
  std::string label;
  Row row = Row::gpu;
  bool dead = false;
};

/// All the links between two boxes.
struct Bundle {
  Tier tier = Tier::fabric;
  Bandwidth capacity;
  bool has_dead = false;
};

struct Drawing {
  std::string title;
  std::vector<Box> boxes;
  std::map<Row, std::vector<int>> rows;  ///< The boxes in each.
  std::map<std::pair<int, int>, Bundle> bundles;
};

std::string_view colour_of(const Bundle& bundle) {
  constexpr std::array<std::string_view, tier_count> colours{"#2e8b57", "#8a8a8a", "#a0722d",
                                                             "#2f6fb3", "#7a4fb0"};
  return bundle.has_dead ? "#d62728" : colours.at(static_cast<std::size_t>(bundle.tier));
}

/// A switch of a user's graph stands one row above the lowest device that it serves.
std::vector<Row> device_rows(const Cluster& cluster) {
  constexpr std::array by_kind{Row::gpu,  Row::nic,   Row::host, Row::host, Row::scale_up,
                               Row::leaf, Row::spine, Row::core, Row::leaf, Row::core};
  std::vector<Row> rows;
  for (const Device& device : cluster.devices())
    rows.push_back(by_kind.at(static_cast<std::size_t>(device.kind)));
  const auto named = [&](int device) {
    return cluster.devices()[device].kind == DeviceKind::named_switch;
  };
  for (const Link& link : cluster.links()) {
    if (link.tier == Tier::nic && named(link.to)) rows[link.to] = Row::leaf;
  }
  for (const Link& link : cluster.links()) {
    const bool over_leaf =
        link.tier == Tier::fabric && named(link.from) && rows[link.from] == Row::leaf;
    if (over_leaf && named(link.to) && rows[link.to] == Row::core) rows[link.to] = Row::spine;
  }
  return rows;
}

bool is_scale_out_switch(const Device& device) { return device.kind >= DeviceKind::leaf; }

/// One box for each switch that is bought or, where a row has too many, for each device with the
/// count of its switches. Returns each device's boxes.
std::vector<std::vector<int>> add_switch_boxes(const Cluster& cluster, const std::vector<Row>& rows,
                                               Drawing& drawing, bool& partial) {
  std::vector<std::vector<int>> boxes_of(rows.size());
  std::map<int, int> box_of_switch;
  std::map<Row, int> in_row;
  for (std::size_t number = 0; number < rows.size(); ++number)
    in_row[rows[number]] += cluster.devices()[number].switches;
  for (int number = 0; number < std::ssize(rows); ++number) {
    const Device& device = cluster.devices()[number];
    std::string name = device.switches > 0 ? cluster.device_name(number) : "";
    int parts = device.switches;
    if (parts > 1 && in_row[rows[number]] > most_switches_in_row)
      name += fmt::format(" x{}", std::exchange(parts, 1));
    for (int part = 0; part < parts; ++part) {
      std::vector<int>& row = drawing.rows[rows[number]];
      if (const auto shared = box_of_switch.find(device.first_switch + part);
          shared != box_of_switch.end()) {
        std::string& label = drawing.boxes[shared->second].label;
        label = fmt::format("{}-{}", label.substr(0, label.find('-')), device.index);
        boxes_of[number].push_back(shared->second);
      } else if (std::ssize(row) == most_switches_in_row) {
        partial = true;
      } else {
        row.push_back(box_of_switch[device.first_switch + part] =
                          static_cast<int>(drawing.boxes.size()));
        boxes_of[number].push_back(row.back());
        drawing.boxes.push_back(
            {parts > 1 ? fmt::format("{}.{}", name, part) : name, rows[number]});
      }
    }
  }
  return boxes_of;
}

Drawing sketch(const Cluster& cluster) {
  const int per_node = cluster.spec().gpus_per_node;
  const int detailed = std::max(1, most_detailed_gpus / per_node);
  const std::vector<Row> rows = device_rows(cluster);
  Drawing drawing;
  std::map<int, int> node_boxes;
  int domains = 0;
  bool partial = false;
  std::vector<std::vector<int>> boxes_of = add_switch_boxes(cluster, rows, drawing, partial);
  for (int number = 0; number < std::ssize(cluster.devices()); ++number) {
    const Device& device = cluster.devices()[number];
    if (is_scale_out_switch(device)) continue;
    const Row row = rows[number];
    const bool own_domain = row == Row::scale_up && cluster.gpus_per_island() == per_node;
    const int node =
        own_domain ? cluster.node_of(device.index * cluster.spec().gpus_per_domain) : device.node;
    if (node >= most_drawn_nodes || (node < 0 && ++domains > most_switches_in_row)) {
      partial = true;
      continue;
    }
    const bool dead = node >= 0 && cluster.is_dead(node * per_node);
    const int next = static_cast<int>(drawing.boxes.size());
    boxes_of[number] = {node < detailed ? next : node_boxes.try_emplace(node, next).first->second};
    if (boxes_of[number].front() != next) continue;
    drawing.boxes.push_back(node < detailed ? Box{cluster.device_name(number), row, dead}
                                            : Box{fmt::format("node{}", node), Row::nic, dead});
    drawing.rows[drawing.boxes.back().row].push_back(next);
  }
  // Whole nodes follow the NICs of those drawn in full.
  if (drawing.rows.contains(Row::nic)) {
    std::ranges::stable_partition(drawing.rows[Row::nic], [&](int box) {
      return drawing.boxes[box].label.find('/') != std::string::npos;
    });
  }
  for (std::size_t id = 0; id < cluster.links().size(); id += 2) {
    const Link& link = cluster.links()[id];
    const auto cables = static_cast<double>(boxes_of[link.from].size() * boxes_of[link.to].size());
    for (const int from : boxes_of[link.from]) {
      for (const int to : boxes_of[link.to]) {
        if (from == to) continue;
        Bundle& bundle = drawing.bundles[std::minmax({from, to})];
        bundle = {link.tier, bundle.capacity + link.capacity / cables,
                  bundle.has_dead || link.capacity.value == 0};
      }
    }
  }
  drawing.title = fmt::format("{}: {} GPUs in {} node(s){}", cluster.spec().name,
                              with_commas(cluster.gpus()), with_commas(cluster.nodes()),
                              partial ? "; only the first nodes and switches are drawn" : "");
  return drawing;
}

std::string without_controls(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

std::string dot_string(const std::string& text) {
  return '"' + replace_all(replace_all(without_controls(text), "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string svg_text(const std::string& text) { return escape_html(without_controls(text), "&<>"); }

}  // namespace

std::string cluster_dot(const Cluster& cluster) {
  const Drawing drawing = sketch(cluster);
  std::string dot = fmt::format(
      "graph cluster {{\n  label={};\n  rankdir=BT;\n  node [shape=box, fontsize=10];\n"
      "  edge [fontsize=8];\n",
      dot_string(drawing.title));
  for (const auto& [row, boxes] : drawing.rows) {
    dot += "  { rank=same;\n";
    for (const int box : boxes) {
      dot += fmt::format("    n{} [label={}{}];\n", box, dot_string(drawing.boxes[box].label),
                         drawing.boxes[box].dead ? ", color=red" : "");
    }
    dot += "  }\n";
  }
  for (const auto& [ends, bundle] : drawing.bundles) {
    const bool rising = drawing.boxes[ends.first].row >= drawing.boxes[ends.second].row;
    dot += fmt::format("  n{} -- n{} [label=\"{}\", color=\"{}\"];\n",
                       rising ? ends.first : ends.second, rising ? ends.second : ends.first,
                       to_text(bundle.capacity), colour_of(bundle));
  }
  return dot + "}\n";
}

std::string cluster_svg(const Cluster& cluster) {
  constexpr double box_width = 76;
  constexpr double box_height = 22;
  constexpr double column = 84;
  constexpr double row_pitch = 100;
  constexpr double least_width = 640;
  const Drawing drawing = sketch(cluster);
  double width = least_width;
  for (const auto& [row, boxes] : drawing.rows)
    width = std::max(width, column * static_cast<double>(boxes.size()));
  std::vector<std::pair<double, double>> centres(drawing.boxes.size());
  double height = 0;
  for (const auto& [row, boxes] : drawing.rows) {
    height += row_pitch;
    const double pitch = width / static_cast<double>(boxes.size());
    for (int at = 0; at < std::ssize(boxes); ++at)
      centres[boxes[at]] = {(at + 0.5) * pitch, height};
  }
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0} {1}\" width=\"{0}\" "
      "height=\"{1}\" font-family=\"sans-serif\" font-size=\"11\">\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n"
      "<text x=\"10\" y=\"24\" font-size=\"16\">{2}</text>\n",
      width, height + row_pitch / 2, svg_text(drawing.title));
  for (const auto& [ends, bundle] : drawing.bundles) {
    const auto [x1, y1] = centres[ends.first];
    const auto [x2, y2] = centres[ends.second];
    // Links within a row arch, so that they do not hide behind its boxes.
    const double arch = y1 == y2 ? std::min(row_pitch * 0.8, 20 + std::abs(x2 - x1) / 8) : 0;
    svg += fmt::format(
        "<path d=\"M{:.0f} {:.0f} Q{:.0f} {:.0f} {:.0f} {:.0f}\" fill=\"none\" stroke=\"{}\">"
        "<title>{} - {}: {}</title></path>\n",
        x1, y1, (x1 + x2) / 2, (y1 + y2) / 2 + arch, x2, y2, colour_of(bundle),
        svg_text(drawing.boxes[ends.first].label), svg_text(drawing.boxes[ends.second].label),
        to_text(bundle.capacity));
  }
  for (std::size_t at = 0; at < centres.size(); ++at) {
    const auto [x, y] = centres[at];
    svg += fmt::format(
        "<rect x=\"{:.0f}\" y=\"{:.0f}\" width=\"{}\" height=\"{}\" rx=\"4\" fill=\"{}\" "
        "stroke=\"#444\"/><text x=\"{:.0f}\" y=\"{:.0f}\" text-anchor=\"middle\">{}</text>\n",
        x - box_width / 2, y - box_height / 2, box_width, box_height,
        drawing.boxes[at].dead ? "#f8c9c9" : "#f4f4f4", x, y + 4,
        svg_text(drawing.boxes[at].label));
  }
  return svg + "</svg>\n";
}

}  // namespace rackcast
