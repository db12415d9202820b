// Reads Slurm's tree or block topology into a graph of switches.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "base/document.hpp"
#include "base/text.hpp"
#include "topologies/dumps/dump.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_hosts = max_cluster_gpus / 8;
constexpr int most_levels = 16;

[[noreturn]] void bad_hostlist(std::string_view list, const Place& place) {
  throw InputError(place, fmt::format("cannot read the list '{}'; write it like node[01-16,20], "
                                      "with at most {} names",
                                      list, with_commas(most_hosts)));
}

/// "01-03,7" gives 01, 02, 03 and 7.
std::vector<std::string> expand_ranges(std::string_view ranges, const Place& place) {
  const auto number = [&](std::string_view digits) {
    unsigned value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc() || end != digits.end()) bad_hostlist(ranges, place);
    return std::size_t{value};
  };
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::string_view first = range.substr(0, range.find('-'));
    const std::size_t low = number(first);
    const std::size_t high = first == range ? low : number(range.substr(first.size() + 1));
    if (high < low || numbers.size() + high - low >= most_hosts) bad_hostlist(ranges, place);
    for (std::size_t at = low; at <= high; ++at) {
      numbers.push_back(fmt::format("{:0{}}", at, first.size()));
    }
  }
  return numbers;
}

std::vector<std::string> expand_hostlist(std::string_view list, const Place& place) {
  std::vector<std::string> names;
  std::vector<std::string> stems{""};
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || list[at] == ',') {
      if (!stems.front().empty()) names.insert(names.end(), stems.begin(), stems.end());
      stems.assign(1, "");
    } else if (list[at] == '[') {
      const std::size_t close = list.find(']', at);
      if (close == std::string_view::npos) bad_hostlist(list, place);
      const auto numbers = expand_ranges(list.substr(at + 1, close - at - 1), place);
      if (names.size() + stems.size() * numbers.size() > most_hosts) bad_hostlist(list, place);
      std::vector<std::string> longer;
      for (const std::string& stem : stems) {
        for (const std::string& number : numbers) longer.push_back(stem + number);
      }
      stems = std::move(longer);
      at = close;
    } else {
      for (std::string& stem : stems) stem += list[at];
    }
  }
  return names;
}

struct SlurmSwitch {
  std::string name;
  std::vector<int> nodes;
  std::vector<std::string> children;
  Place place;
  int parents = 0;
  std::optional<double> width;  ///< Nodes' worth of bandwidth that arrives from below.
};

class SlurmTopology {
 public:
  explicit SlurmTopology(const Dump& dump) : path_(dump.path), notes_(dump.notes) {}

  void read_line(std::string_view line, const Place& place) {
    // A link's speed has no unit, and the others follow from the nodes.
    constexpr auto unused = std::to_array<std::string_view>(
        {"linkspeed", "blocksizes", "blocksize", "blockindex", "level"});
    line = line.substr(0, line.find('#'));
    if (line.find('=') == std::string_view::npos && (switches_.empty() || is_code_fence(line)))
      return;  // The command that printed it.
    SlurmSwitch entry{.place = place};
    std::string nodes;
    for (const std::string_view word : split_words(line)) {
      const std::size_t equals = word.find('=');
      const std::string key = lower_case(word.substr(0, equals));
      std::string value(equals == std::string_view::npos ? "" : word.substr(equals + 1));
      std::erase(value, '"');
      if (key == "aggregatedblock") return;  // scontrol lists each union of blocks too.
      if (key == "switchname" || key == "blockname") {
        entry.name = value;
        blocks_ = key == "blockname";
      } else if (key == "nodes") {
        nodes = value;
      } else if (key == "switches") {
        entry.children = expand_hostlist(value, place);
      } else if (std::ranges::find(unused, key) == unused.end()) {
        throw InputError(place, fmt::format("cannot read {}; expected SwitchName=, BlockName=, "
                                            "Nodes=, Switches=, LinkSpeed= or BlockSizes=",
                                            in_quotes(word)));
      }
    }
    // scontrol repeats the nodes of a switch's children, which topology.conf may not.
    if (!entry.children.empty() && lower_case(line).find("level=") != std::string::npos)
      nodes.clear();
    if (!entry.name.empty() || !nodes.empty() || !entry.children.empty())
      add(std::move(entry), nodes);
  }

  void read_yaml(const Value& topologies) {
    const std::vector<Value>& all = topologies.items();
    const auto is_wired = [](const Value& one) {
      return one.find("tree") != nullptr || one.find("block") != nullptr;
    };
    auto chosen = std::ranges::find_if(all, [&](const Value& one) {
      const Value* usual = one.find("cluster_default");
      return is_wired(one) && usual != nullptr && usual->as_bool();
    });
    if (chosen == all.end() && std::ranges::count_if(all, is_wired) == 1)
      chosen = std::ranges::find_if(all, is_wired);
    if (chosen == all.end())
      topologies.fail("expected one tree or block topology, or one with `cluster_default: true`");
    blocks_ = chosen->find("block") != nullptr;
    const Value& entries =
        blocks_ ? chosen->at("block").at("blocks") : chosen->at("tree").at("switches");
    for (const Value& entry : entries.items()) {
      const auto list = [&](const char* key) {
        return entry.find(key) != nullptr ? entry.at(key).as_text() : "";
      };
      entry.allow_keys({blocks_ ? "block" : "switch", "nodes", "children"});
      add({.name = entry.at(blocks_ ? "block" : "switch").as_text(),
           .children = expand_hostlist(list("children"), entry.place()),
           .place = entry.place()},
          list("nodes"));
    }
  }

  DumpedFabric describe() {
    if (hosts_.empty()) throw InputError({path_}, "lists no nodes; expected lines with Nodes=");
    if (!repeated_.empty()) {
      notes_.push_back(
          fmt::format("{}: {} node(s), first {}, are listed twice; each stays under its "
                      "first switch",
                      path_, repeated_.size(), repeated_.front()));
    }
    DumpedFabric fabric;
    for (const SlurmSwitch& block : switches_) {
      if (blocks_ && !block.nodes.empty())
        fabric.block_nodes.insert(static_cast<int>(block.nodes.size()));
    }
    if (blocks_ && switches_.size() > 1) {
      SlurmSwitch root{.name = "all-blocks", .place = {path_}};
      for (const SlurmSwitch& block : switches_) root.children.push_back(block.name);
      switches_.push_back(std::move(root));
    }
    for (const SlurmSwitch& parent : switches_) {
      for (const std::string& name : parent.children) ++child(parent, name).parents;
    }
    Value listed = Value::list();
    Value links = Value::list();
    for (const SlurmSwitch& parent : switches_) {
      listed.push(Value::map({{"name", parent.name}, {"nodes", Value::list_of(parent.nodes)}}));
      for (const std::string& name : parent.children) {
        SlurmSwitch& below = child(parent, name);
        const double width = width_of(below, 0) / below.parents;
        if (width == 0) continue;
        links.push(Value::map({{"between", Value::list({name, parent.name})}, {"width", width}}));
      }
    }
    if (links.items().empty() && switches_.size() > 1) {
      notes_.push_back(
          fmt::format("{}: no switch joins the {} leaves, so a group must stay under one", path_,
                      switches_.size()));
    }
    Value map = Value::map({{"kind", "graph"}, {"switches", listed}, {"links", links}});
    map.set_place({path_});
    fabric.map.set("scale_out", std::move(map));
    return fabric;
  }

 private:
  void add(SlurmSwitch entry, std::string_view nodes) {
    if (entry.name.empty() || !by_name_.emplace(entry.name, switches_.size()).second)
      throw InputError(entry.place, "each switch or block needs a name of its own");
    for (const std::string& host : expand_hostlist(nodes, entry.place)) {
      const auto [found, fresh] = hosts_.emplace(host, hosts_.size());
      if (hosts_.size() + repeated_.size() > most_hosts) bad_hostlist(nodes, entry.place);
      if (fresh) entry.nodes.push_back(found->second);
      if (!fresh) repeated_.push_back(host);
    }
    switches_.push_back(std::move(entry));
  }

  SlurmSwitch& child(const SlurmSwitch& parent, const std::string& name) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) {
      throw InputError(parent.place,
                       fmt::format("switch '{}' has no line of its own; add one", name));
    }
    return switches_[found->second];
  }

  /// The file gives no rates, so a switch's uplinks together carry all that lies below it.
  double width_of(SlurmSwitch& node, int level) {
    if (node.width) return *node.width;
    if (level > most_levels) {
      throw InputError(node.place, fmt::format("switch '{}' lies below itself, or over {} levels "
                                               "down; list only lower switches in Switches=",
                                               node.name, most_levels));
    }
    auto width = static_cast<double>(node.nodes.size());
    for (const std::string& name : node.children) {
      SlurmSwitch& below = child(node, name);
      width += width_of(below, level + 1) / below.parents;
    }
    return node.width.emplace(width);
  }

  const std::string& path_;
  std::vector<std::string>& notes_;
  std::vector<SlurmSwitch> switches_;
  std::map<std::string, std::size_t> by_name_;
  std::map<std::string, int> hosts_;
  std::vector<std::string> repeated_;
  bool blocks_ = false;
};

bool is_slurm_yaml(const std::string& text) {
  static const RE2 entry(R"((?mi)^[ \t]*-\s+\{?\s*"?topology"?\s*:)");
  return RE2::PartialMatch(text, entry);
}

}  // namespace

bool is_slurm_topology(const std::string& text) {
  static const RE2 entry(R"((?mi)^[ \t]*(Switch|Block)Name=)");
  return RE2::PartialMatch(text, entry) || is_slurm_yaml(text);
}

DumpedFabric read_slurm_topology(const Dump& dump) {
  SlurmTopology topology(dump);
  if (is_slurm_yaml(dump.text)) {
    topology.read_yaml(load_document(dump.path));
    return topology.describe();
  }
  std::string joined;
  int line = 0;
  for (const std::string_view part : split(dump.text, '\n')) {
    ++line;
    joined += trim(part);
    if (joined.ends_with('\\')) {
      joined.pop_back();
      continue;
    }
    topology.read_line(joined, {dump.path, line});
    joined.clear();
  }
  return topology.describe();
}

}  // namespace rackcast
