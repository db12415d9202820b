#include "comm/fit/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/io/row_reader.hpp"
#include "base/text.hpp"
#include "comm/tuning.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 10> sweep_columns{
    "op", "cluster", "library", "nodes", "gpus", "siblings", "dtype", "hidden", "experts", "top_k"};
constexpr double largest_size = 1e15;

/// A well-formed row that the models do not cover.
struct Unusable {
  std::string reason;
};

class SweepReader {
 public:
  SweepReader(const Table& table, const std::optional<ClusterSpec>& cluster)
      : table_(table), given_(cluster) {}

  SweepTable read() {
    SweepTable read;
    using Key = std::array<std::string_view, sweep_columns.size()>;
    std::map<Key, std::size_t> numbers;
    for (; !row_.at_end(); row_.next()) {
      Key key = sweep_columns;
      for (std::string_view& cell : key) cell = row_.text(cell);
      try {
        if (!numbers.contains(key)) {
          Sweep sweep;
          read_operation(sweep);
          place_groups(sweep);
          numbers[key] = read.sweeps.size();
          read.sweeps.push_back(std::move(sweep));
        }
        Sweep& sweep = read.sweeps[numbers[key]];
        sweep.points.push_back(read_point(sweep));
      } catch (const Unusable& unusable) {
        read.unusable[row_.row()] = unusable.reason;
      }
    }
    return read;
  }

 private:
  int count(std::string_view column, std::optional<int> absent = {}) const {
    return static_cast<int>(row_.integer(column, 1, max_cluster_gpus, absent));
  }

  const ClusterSpec& spec() {
    if (given_) return *given_;
    const std::string name(row_.text("cluster"));
    if (name.empty()) throw Unusable{"the cluster is not known; give it with --cluster"};
    if (!find_embedded(cluster_presets(), lower_case(name))) {
      throw Unusable{fmt::format("'{}' is no cluster preset; describe it with --cluster", name)};
    }
    if (!specs_.contains(name)) specs_[name] = load_cluster(Value(name));
    return specs_[name];
  }

  void read_operation(Sweep& sweep) const {
    const std::string op = row_.word("op");
    sweep.library = row_.word("library");
    if (op != "dispatch" && op != "combine") {
      sweep.collective = find_collective(op);
      if (!sweep.collective) throw Unusable{fmt::format("the operation '{}' is not modelled", op)};
      if (sweep.library.empty() || sweep.library == "rccl") sweep.library = "nccl";
      if (sweep.library == "nccl" || sweep.library == "mpi" || has_own_all_reduce(sweep.library))
        return;
      throw Unusable{fmt::format("the library '{}' is not modelled", sweep.library)};
    }
    const auto* library = std::ranges::find(exchange_libraries, sweep.library);
    if (library == exchange_libraries.end()) {
      throw Unusable{fmt::format("the library '{}' is not modelled; {}", sweep.library,
                                 suggest(sweep.library, exchange_libraries))};
    }
    const auto precision = find_precision(row_.word("dtype"));
    if (!precision) throw Unusable{fmt::format("the dtype '{}' is not known", row_.text("dtype"))};
    const auto kind = static_cast<ExchangeKind>(library - exchange_libraries.begin());
    // TensorRT-LLM's measured times follow min(top_k, GPUs) copies a token, not random routing.
    sweep.exchange = {.kind = kind,
                      .combine = op == "combine",
                      .experts = count("experts"),
                      .top_k = count("top_k"),
                      .bytes_per_token = bytes_per_value(*precision) * count("hidden"),
                      .even_routing = kind == ExchangeKind::nvlink};
    if (sweep.exchange.top_k > sweep.exchange.experts) throw Unusable{"top_k exceeds experts"};
  }

  /// A group takes adjacent GPUs on adjacent nodes. Its siblings fill those nodes, then the next.
  void place_groups(Sweep& sweep) {
    const int gpus = count("gpus");
    if (gpus == 1) throw Unusable{"one rank measures no link"};
    const ClusterSpec& cluster = spec();
    const int nodes = count("nodes", ceil_div(gpus, cluster.gpus_per_node));
    const int siblings = count("siblings", 1);
    const int per_node = ceil_div(gpus, nodes);
    if (per_node > cluster.gpus_per_node || nodes > gpus) {
      throw Unusable{fmt::format("{} GPUs on {} node(s) do not fit {}, whose nodes have {}", gpus,
                                 nodes, cluster.name, cluster.gpus_per_node)};
    }
    const int abreast = cluster.gpus_per_node / per_node;
    const std::int64_t needed = std::int64_t{nodes} * ceil_div(siblings, abreast);
    if (needed * cluster.gpus_per_node > max_cluster_gpus) {
      throw Unusable{fmt::format("the groups take over {} GPUs", with_commas(max_cluster_gpus))};
    }
    for (int sibling = 0; sibling < siblings; ++sibling) {
      Group& group = sweep.siblings.emplace_back();
      for (int node = 0; node < nodes; ++node) {
        const int first = (sibling / abreast * nodes + node) * cluster.gpus_per_node +
                          sibling % abreast * per_node;
        const int here = gpus / nodes + (node < gpus % nodes ? 1 : 0);
        for (int gpu = first; gpu < first + here; ++gpu) group.push_back(gpu);
      }
    }
    const int size = std::max(static_cast<int>(needed), cluster.nodes.value_or(1));
    auto& built = clusters_[{cluster.name, size}];
    if (!built) built = std::make_shared<const Cluster>(cluster, size);
    sweep.cluster = built;
  }

  RowPoint read_point(const Sweep& sweep) const {
    const std::string_view column = sweep.collective ? "bytes" : "tokens";
    const double amount = table_.number(row_.row(), table_.column(column));
    if (amount < 0 || amount > largest_size) row_.fail(column, "a size must be between 0 and 1e15");
    if (amount == 0) throw Unusable{"nothing is sent"};
    RowPoint point{row_.row(),
                   sweep.collective ? Bytes(amount) : sweep.exchange.bytes_per_token * amount};
    if (const auto us = row_.latency_us()) point.measured = microseconds(*us);
    return point;
  }

  const Table& table_;
  const std::optional<ClusterSpec>& given_;
  RowReader row_{table_};
  std::map<std::string, ClusterSpec> specs_;
  std::map<std::pair<std::string, int>, std::shared_ptr<const Cluster>> clusters_;
};

}  // namespace

SweepTable read_sweeps(const Table& table, const std::optional<ClusterSpec>& cluster) {
  return SweepReader(table, cluster).read();
}

}  // namespace rackcast
