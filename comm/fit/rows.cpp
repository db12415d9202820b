#include "comm/fit/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/io/row_reader.hpp"
#include "base/text.hpp"
#include "comm/tuning.hpp"

namespace rackcast {
namespace {

constexpr auto key_columns =
    std::to_array<std::string_view>({"op", "cluster", "library", "nodes", "gpus", "siblings",
                                     "dtype", "hidden", "experts", "top_k", "imbalance"});
constexpr double largest_size = 1e15;

/// A well-formed row that the models do not cover.
struct Unusable {
  std::string reason;
};

Bytes unit_of(const Operation& operation) {
  return operation.collective ? Bytes(1) : operation.exchange.bytes_per_token;
}

class SweepReader {
 public:
  SweepReader(const Table& table, const std::optional<ClusterSpec>& cluster)
      : table_(table), given_(cluster) {}

  SweepTable read() {
    SweepTable read;
    using Key = std::array<std::string_view, key_columns.size()>;
    std::map<Key, std::size_t> numbers;
    for (; !row_.at_end(); row_.next()) {
      Key key = key_columns;
      for (std::string_view& cell : key) cell = row_.text(cell);
      try {
        if (row_.number("wrong") > 0) throw Unusable{"its results were wrong"};
        if (!numbers.contains(key)) {
          Sweep sweep{.operation = read_operation(), .cells = filled_cells()};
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

  Value filled_cells() const {
    Value cells = Value::map();
    for (const std::string_view column : key_columns) {
      const bool is_name =
          column == "op" || column == "cluster" || column == "library" || column == "dtype";
      if (!row_.text(column).empty())
        cells.set(column, is_name ? Value(row_.text(column)) : Value(row_.number(column)));
    }
    return cells;
  }

  const ClusterSpec& spec() {
    const std::string name = row_.word("cluster");
    if (!specs_.contains(name) && find_embedded(cluster_presets(), name))
      specs_[name] = load_cluster(Value(name));
    const auto named = specs_.find(name);
    if (given_ && named != specs_.end() &&
        named->second.gpu.architecture != given_->gpu.architecture) {
      throw Unusable{fmt::format("it was measured on {}, but the cluster {} has {}",
                                 named->second.gpu.name, given_->name, given_->gpu.name)};
    }
    if (given_) return *given_;
    if (name.empty()) throw Unusable{"the cluster is not known; give it with --cluster"};
    if (named == specs_.end())
      throw Unusable{fmt::format("'{}' is no cluster preset; describe it with --cluster", name)};
    return named->second;
  }

  Operation read_operation() const {
    const std::string op = row_.word("op");
    std::string library = row_.word("library");
    if (library == "rccl") library = "nccl";
    if (op == "dispatch" || op == "combine") {
      return {std::nullopt, read_exchange(op == "combine", library == "mpi" ? "nccl" : library),
              library == "mpi" ? "mpi" : "nccl"};
    }
    const std::optional<Collective> collective = find_collective(op);
    if (!collective) throw Unusable{fmt::format("the operation '{}' is not modelled", op)};
    if (library.empty()) library = "nccl";
    if (library != "nccl" && library != "mpi" && !has_own_all_reduce(library))
      throw Unusable{fmt::format("the library '{}' is not modelled", library)};
    return {collective, {}, library};
  }

  Exchange read_exchange(bool combine, const std::string& name) const {
    const auto* library = std::ranges::find(exchange_libraries, name);
    if (library == exchange_libraries.end()) {
      throw Unusable{fmt::format("the library '{}' is not modelled; {}", name,
                                 suggest(name, exchange_libraries))};
    }
    const auto precision = find_precision(row_.word("dtype"));
    if (!precision) throw Unusable{fmt::format("the dtype '{}' is not known", row_.text("dtype"))};
    const auto kind = static_cast<ExchangeKind>(library - exchange_libraries.begin());
    // TensorRT-LLM's measured times follow min(top_k, GPUs) copies a token, not random routing.
    const Exchange exchange{.kind = kind,
                            .combine = combine,
                            .experts = count("experts"),
                            .top_k = count("top_k"),
                            .bytes_per_token = bytes_per_value(*precision) * count("hidden"),
                            .even_routing = kind == ExchangeKind::nvlink,
                            .imbalance = row_.number("imbalance").value_or(1)};
    if (exchange.top_k > exchange.experts) throw Unusable{"top_k exceeds experts"};
    if (exchange.imbalance < 1 || exchange.imbalance > count("gpus"))
      row_.fail("imbalance",
                "the busiest GPU's load over the mean is from 1 to the number of GPUs");
    if (exchange.imbalance != 1 && kind != ExchangeKind::grouped_sends)
      throw Unusable{"an imbalance is modelled only for the library nccl"};
    return exchange;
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
    const std::string_view column = sweep.operation.collective ? "bytes" : "tokens";
    const double amount = table_.number(row_.row(), table_.column(column));
    if (amount < 0 || amount > largest_size) row_.fail(column, "a size must be between 0 and 1e15");
    if (amount == 0) throw Unusable{"nothing is sent"};
    RowPoint point{row_.row(), unit_of(sweep.operation) * amount};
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

std::vector<Sample> Sweep::samples() const {
  std::vector<Sample> all;
  all.reserve(points.size());
  for (const RowPoint& point : points)
    all.push_back({point.size / unit_of(operation), point.measured->value});
  return all;
}

std::span<const std::string_view> sweep_key_columns() { return key_columns; }

std::map<std::string, std::vector<Sweep>> by_cluster(std::vector<Sweep> sweeps) {
  std::map<std::string, std::vector<Sweep>> clusters;
  for (Sweep& sweep : sweeps) clusters[sweep.cluster->spec().name].push_back(std::move(sweep));
  return clusters;
}

SweepTable read_sweeps(const Table& table, const std::optional<ClusterSpec>& cluster) {
  return SweepReader(table, cluster).read();
}

}  // namespace rackcast
