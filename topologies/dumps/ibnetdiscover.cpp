// Reads an InfiniBand fabric from the switches' records that ibnetdiscover prints.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "topologies/cluster_settings.hpp"
#include "topologies/dumps/dump.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_cables = 200'000;

/// With its numbers padded to 12 digits, so that node9 sorts before node10.
std::string natural_key(std::string_view name) {
  static const RE2 number(R"(\d+)");
  static const RE2 spare_zeros(R"(0{0,12}(\d{12,}))");
  std::string key(name);
  RE2::GlobalReplace(&key, number, R"(000000000000\0)");
  RE2::GlobalReplace(&key, spare_zeros, R"(\1)");
  return key;
}

struct AdapterPort {
  std::string leaf;  ///< The switch's GUID.
  double gigabits = 0;
};

/// By each port's name.
using Host = std::map<std::string, AdapterPort>;

template <typename T>
T commonest(const std::map<T, int>& counts) {
  // The larger on a tie: the others are those with a fault.
  return std::max_element(counts.rbegin(), counts.rend(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

class InfiniBand {
 public:
  explicit InfiniBand(const Dump& dump) : dump_(dump) {
    Place place{dump.path};
    for (const std::string_view line : split(dump.text, '\n')) {
      ++place.line;
      read_line(std::string(trim(line)), place);
    }
  }

  DumpedFabric describe() {
    const std::size_t nics = keep_servers();
    std::map<double, int> rates;
    for (const auto& [name, host] : hosts_) {
      for (const auto& [port, plug] : host) ++rates[plug.gigabits];
    }
    const double usual = commonest(rates);
    std::map<std::string, Value> ports;
    Value slow;
    int node = 0;
    for (const auto& [name, host] : hosts_) {
      for (const auto& [nic, plug] : numbered(host, nics)) {
        ports[plug.leaf].push(Value::list({node, nic}));
        if (plug.gigabits >= usual) continue;
        const Value ends =
            Value::list({fmt::format("node{}/nic{}", node, nic), names_.at(plug.leaf)});
        slow.push(Value::map({{"between", ends}, {"factor", plug.gigabits / usual}}));
      }
      ++node;
    }
    Value switches = Value::list();
    for (const auto& [guid, name] : names_)
      switches.push(Value::map({{"name", name}, {"ports", ports[guid]}}));
    Value graph = Value::map({{"kind", "graph"}, {"switches", switches}, {"links", links()}});
    graph.set_place({dump_.path});
    Value map =
        Value::map({{"scale_out", graph},
                    {"nics", Value::map({{"per_node", nics}, {"bandwidth", rate_of(usual)}})}});
    if (!slow.is_null()) map.set("slow_links", slow);
    return {map};
  }

 private:
  static Value rate_of(double gigabits) {
    return link_rate().write(gigabytes_per_second(gigabits / 8));
  }

  void read_line(const std::string& line, const Place& place) {
    static const RE2 record(R"re((Switch|Ca|Rt)\s+\d+\s+"([^"]+)"\s+#\s+"([^"]*)".*)re");
    static const RE2 cable(
        R"re(\[\d+\]\S*(?: \d+\])?\s+"([^"]+)"\[(\d+)\][^#]*#\s+"([^"]*)".*\s(\d+)x(\w+).*)re");
    std::string kind;
    std::string guid;
    std::string description;
    if (RE2::FullMatch(line, record, &kind, &guid, &description)) {
      current_ = kind == "Switch" ? guid : "";
      if (!current_.empty()) add_switch(description);
    }
    if (current_.empty() || !line.starts_with('[')) return;
    int port = 0;
    int lanes = 0;
    std::string speed;
    if (!RE2::FullMatch(line, cable, &guid, &port, &description, &lanes, &speed) || lanes == 0)
      throw InputError(place,
                       "expected a port with its peer and its speed, such as 4xNDR; save the "
                       "whole output of ibnetdiscover without wrapping");
    if (++cables_ > most_cables)
      throw InputError(
          place, fmt::format("more switch ports than the limit of {}", with_commas(most_cables)));
    const Value* lane = dump_facts().at("infiniband_lane").find(speed);
    if (lane == nullptr)
      throw InputError(place, in_quotes(speed) + " is no known InfiniBand speed");
    const double gigabits = lanes * lane->as_number();
    if (guid.starts_with("S-")) trunks_[{current_, guid}] += gigabits;
    if (guid.starts_with("H-")) add_adapter(description, port, gigabits);
  }

  /// "MF0;leaf-04:MQM9701/U1" is called leaf-04.
  void add_switch(std::string name) {
    static const RE2 managed(R"(^MF0;([^:]+):.*)");
    RE2::Replace(&name, managed, "\\1");
    if (name.empty() || !taken_names_.insert(name).second) name = current_;
    names_.emplace(current_, name);
  }

  /// A host describes its adapters as "HOST PORT". One that has not keeps the maker's words.
  void add_adapter(const std::string& description, int port, double gigabits) {
    if (description.find("Aggregation Node") != std::string::npos)
      return;  // A switch's own SHARP unit.
    const std::vector<std::string_view> words = split_words(description);
    const bool is_named = words.size() == 2 && words[0] != "localhost";
    const AdapterPort plug{current_, gigabits};
    if (!is_named || !hosts_[natural_key(words[0])]
                          .emplace(natural_key(fmt::format("{}/{}", words[1], port)), plug)
                          .second)
      ++unnamed_;
  }

  /// Returns a server's count of NICs. Hosts with half as many or fewer manage or store.
  std::size_t keep_servers() {
    std::map<std::size_t, int> ports_by_size;
    int named = 0;
    for (const auto& [name, host] : hosts_) {
      ports_by_size[host.size()] += static_cast<int>(host.size());
      named += static_cast<int>(host.size());
    }
    if (named <= unnamed_) {
      throw InputError({dump_.path},
                       "most adapters do not name their host, so they cannot be grouped "
                       "into nodes; run rdma-ndd on the hosts, and dump the fabric again");
    }
    const std::size_t nics = commonest(ports_by_size);
    const std::size_t others = std::erase_if(hosts_, [&](const auto& host) {
      return 2 * host.second.size() <= nics || host.second.size() > nics;
    });
    if (unnamed_ > 0 || others > 0) {
      dump_.notes.push_back(
          fmt::format("{}: {} hosts are nodes of {} NICs; {} hosts of another size and {} adapters "
                      "that name no host are no part of the cluster",
                      file_name(dump_.path), hosts_.size(), nics, others, unnamed_));
    }
    for (const auto& [name, host] : hosts_) {
      if (host.size() < nics) continue;
      int nic = 0;
      for (const auto& [port, plug] : host) nic_by_name_.emplace(port, nic++);
    }
    return nics;
  }

  /// A host with a cable out keeps the numbers that its ports have on whole hosts.
  std::map<int, AdapterPort> numbered(const Host& host, std::size_t nics) const {
    std::map<int, AdapterPort> ports;
    for (const auto& [port, plug] : host) {
      if (const auto known = nic_by_name_.find(port); known != nic_by_name_.end())
        ports.emplace(known->second, plug);
    }
    if (host.size() < nics && ports.size() == host.size()) return ports;
    ports.clear();
    for (const auto& [port, plug] : host) ports.emplace(ports.size(), plug);
    return ports;
  }

  Value links() const {
    Value links = Value::list();
    for (const auto& [ends, gigabits] : trunks_) {
      if (!names_.contains(ends.second)) {
        throw InputError({dump_.path},
                         fmt::format("the switch {} has no record; save the whole output "
                                     "of ibnetdiscover",
                                     in_quotes(ends.second)));
      }
      if (ends.first >= ends.second) continue;  // Both ends list a cable.
      links.push(
          Value::map({{"between", Value::list({names_.at(ends.first), names_.at(ends.second)})},
                      {"bandwidth", rate_of(gigabits)}}));
    }
    return links;
  }

  const Dump& dump_;
  std::string current_;                       ///< The switch whose ports are being read, if any.
  std::map<std::string, std::string> names_;  ///< Of the switches, by GUID.
  std::set<std::string> taken_names_;
  std::map<std::pair<std::string, std::string>, double> trunks_;  ///< Gb/s between two switches.
  std::map<std::string, Host> hosts_;
  std::map<std::string, int> nic_by_name_;
  std::size_t cables_ = 0;
  int unnamed_ = 0;
};

}  // namespace

bool is_ibnetdiscover(const std::string& text) {
  static const RE2 record(R"((?m)^[ \t]*Switch\s+\d+\s+"S-)");
  return RE2::PartialMatch(text, record);
}

DumpedFabric read_ibnetdiscover(const Dump& dump) { return InfiniBand(dump).describe(); }

}  // namespace rackcast
