#include "comm/fit/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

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

  SweepTable read();

 private:
  std::string text(std::string_view column) const {
    const auto found = table_.find_column(column);
    return found ? table_.rows[row_][*found] : "";
  }
  int count(std::string_view column) const {
    return static_cast<int>(table_.integer(row_, table_.column(column), 1, max_cluster_gpus));
  }
  int count_or(std::string_view column, int fallback) const {
    return text(column).empty() ? fallback : count(column);
  }

  const ClusterSpec& spec();
  void read_operation(Sweep& sweep) const;
  void place_groups(Sweep& sweep);
  RowPoint read_point(const Sweep& sweep) const;

  const Table& table_;
  const std::optional<ClusterSpec>& given_;
  std::size_t row_ = 0;
  std::map<std::string, ClusterSpec> specs_;
  std::map<std::pair<std::string, int>, std::shared_ptr<const Cluster>> clusters_;
};

const ClusterSpec& SweepReader::spec() {
  if (given_) return *given_;
  const std::string name = text("cluster");
  if (name.empty()) throw Unusable{"the cluster is not known; give it with --cluster"};
  if (!find_embedded(cluster_presets(), lower_case(name))) {
    throw Unusable{fmt::format("'{}' is no cluster preset; describe it with --cluster", name)};
  }
  if (!specs_.contains(name)) specs_[name] = load_cluster(Value(name));
  return specs_[name];
}

void SweepReader::read_operation(Sweep& sweep) const {
  const std::string op = lower_case(text("op"));
  sweep.library = lower_case(text("library"));
  if (op != "dispatch" && op != "combine") {
    sweep.collective = find_collective(op);
    if (!sweep.collective) throw Unusable{fmt::format("the operation '{}' is not modelled", op)};
    if (sweep.library.empty() || sweep.library == "rccl") sweep.library = "nccl";
    if (sweep.library != "nccl" && sweep.library != "mpi" && !has_own_all_reduce(sweep.library)) {
      throw Unusable{fmt::format("the library '{}' is not modelled", sweep.library)};
    }
    return;
  }
  const auto* library = std::ranges::find(exchange_libraries, sweep.library);
  if (library == exchange_libraries.end()) {
    throw Unusable{fmt::format("the library '{}' is not modelled; {}", sweep.library,
                               suggest(sweep.library, exchange_libraries))};
  }
  const auto precision = find_precision(lower_case(text("dtype")));
  if (!precision) throw Unusable{fmt::format("the dtype '{}' is not known", text("dtype"))};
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
void SweepReader::place_groups(Sweep& sweep) {
  const int gpus = count("gpus");
  if (gpus == 1) throw Unusable{"one rank measures no link"};
  const ClusterSpec& cluster = spec();
  const int nodes = count_or("nodes", ceil_div(gpus, cluster.gpus_per_node));
  const int siblings = count_or("siblings", 1);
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
      const int first =
          (sibling / abreast * nodes + node) * cluster.gpus_per_node + sibling % abreast * per_node;
      const int here = gpus / nodes + (node < gpus % nodes ? 1 : 0);
      for (int gpu = first; gpu < first + here; ++gpu) group.push_back(gpu);
    }
  }
  const int size = std::max(static_cast<int>(needed), cluster.nodes.value_or(1));
  auto& built = clusters_[{cluster.name, size}];
  if (!built) built = std::make_shared<const Cluster>(cluster, size);
  sweep.cluster = built;
}

RowPoint SweepReader::read_point(const Sweep& sweep) const {
  const std::size_t column = table_.column(sweep.collective ? "bytes" : "tokens");
  const double amount = table_.number(row_, column);
  if (amount < 0 || amount > largest_size) {
    throw InputError(table_.place(row_, column), "a size must be between 0 and 1e15");
  }
  if (amount == 0) throw Unusable{"nothing is sent"};
  RowPoint point{row_, sweep.collective ? Bytes(amount) : sweep.exchange.bytes_per_token * amount};
  const auto latency = table_.find_column("latency_us");
  if (const auto us = latency ? table_.optional_number(row_, *latency) : std::nullopt) {
    if (*us < 1e-6 || *us > 1e12) {
      throw InputError(table_.place(row_, *latency),
                       "a latency must be between 1e-6 and 1e12 microseconds, or left empty");
    }
    point.measured = microseconds(*us);
  }
  return point;
}

SweepTable SweepReader::read() {
  std::vector<std::size_t> columns;
  for (const std::string_view name : sweep_columns) {
    if (const auto found = table_.find_column(name)) columns.push_back(*found);
  }
  SweepTable read;
  std::map<std::vector<std::string_view>, std::size_t> numbers;
  for (row_ = 0; row_ < table_.rows.size(); ++row_) {
    std::vector<std::string_view> key;
    key.reserve(columns.size());
    for (const std::size_t column : columns) key.emplace_back(table_.rows[row_][column]);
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
      read.unusable[row_] = unusable.reason;
    }
  }
  return read;
}

}  // namespace

SweepTable read_sweeps(const Table& table, const std::optional<ClusterSpec>& cluster) {
  return SweepReader(table, cluster).read();
}

}  // namespace rackcast
