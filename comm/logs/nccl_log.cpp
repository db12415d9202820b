#include "comm/logs/nccl_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "comm/logs/nccl_log_runs.hpp"
#include "comm/operation.hpp"
#include "topologies/cluster_spec.hpp"
#include "topologies/gpu_identity.hpp"

namespace rackcast {
namespace {

/// Bandwidths are printed to two decimals.
constexpr double printing_error = 0.0051;

std::optional<Collective> named_by_file(const std::string& path) {
  std::string stem = lower_case(std::filesystem::path(path).filename().string());
  std::erase_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; });
  for (const std::string_view name :
       {"allreduce", "allgather", "reducescatter", "alltoall", "sendrecv"}) {
    if (stem.find(name) != std::string::npos) return find_collective(name);
  }
  return std::nullopt;
}

/// The fastest row, whose bandwidths have the most digits.
const LogRow& clearest_row(const LogRun& run) {
  return *std::ranges::max_element(run.rows, {}, &LogRow::algorithm_bandwidth);
}

/// The sharded tests count one shard's elements, and only the point-to-point tests leave their
/// in-place results unchecked.
std::optional<Collective> infer_collective(const LogRun& run, std::optional<int> ranks) {
  const LogRow& row = clearest_row(run);
  const bool reduces = !row.reduction.empty() && row.reduction != "none";
  const bool point_to_point = row.checked && !row.checked_in_place;
  if (row.shards > 1.5 || !reduces) {
    if (reduces) return Collective::reduce_scatter;
    if (!run.has_reduction_column || row.checked_in_place) return Collective::all_gather;
    if (point_to_point || row.reduction.empty()) return Collective::all_to_all;
    return std::nullopt;
  }
  const bool bus_is_algorithm = std::abs(row.bus_bandwidth - row.algorithm_bandwidth) < 0.015;
  if (!bus_is_algorithm || row.checked_in_place) return Collective::all_reduce;
  if (point_to_point || ranks.value_or(2) > 2) return Collective::send_receive;
  return std::nullopt;
}

std::string operation_of(const LogRun& run, const NcclLogHints& hints, std::optional<int> ranks,
                         const std::string& path) {
  if (!run.name.empty()) {
    const auto named = find_collective(run.name);
    return named ? std::string(name_of(*named)) : run.name.substr(0, run.name.rfind("_perf"));
  }
  if (hints.op) {
    if (const auto given = find_collective(*hints.op)) return std::string(name_of(*given));
    throw InputError(
        fmt::format("--op: '{}' is not modelled; use all_reduce, all_gather, "
                    "reduce_scatter, all_to_all or send_receive",
                    *hints.op));
  }
  if (const LogRow& row = clearest_row(run); row.rooted) {
    if (row.shards > 1.5) return "gather_or_scatter";
    return row.reduction.empty() || row.reduction == "none" ? "broadcast" : "reduce";
  }
  std::optional<Collective> kind = infer_collective(run, ranks);
  if (!kind) kind = named_by_file(path);
  if (kind) return std::string(name_of(*kind));
  throw InputError({path, run.rows.front().line},
                   "the log does not show which collective ran; name it with --op");
}

/// Exact from the shards; else from bus bandwidth, where only one count fits the printed digits.
std::optional<int> infer_ranks(const LogRun& run, std::optional<Collective> kind) {
  const LogRow& row = clearest_row(run);
  if (row.shards > 1.5 && row.shards <= max_cluster_gpus) return std::lround(row.shards);
  if (kind != Collective::all_reduce || row.algorithm_bandwidth < 1) return std::nullopt;
  const auto ranks_at = [&](double error) {
    const double factor = (row.bus_bandwidth + error) / (row.algorithm_bandwidth - error);
    return factor < 2 ? 2 / (2 - factor) : 1e300;
  };
  const double fewest = std::ceil(ranks_at(-printing_error));
  if (fewest != std::floor(ranks_at(printing_error)) || fewest > max_cluster_gpus)
    return std::nullopt;
  return static_cast<int>(fewest);
}

/// Where only the last rank's line was kept, its device number tells how full a node is.
std::optional<int> listed_nodes(const LogRun& run, int ranks) {
  std::set<std::string> hosts;
  int per_node = 1;
  for (const auto& [rank, place] : run.ranks) {
    hosts.insert(place.host);
    per_node = std::max(per_node, place.device + 1);
  }
  if (std::ssize(run.ranks) == ranks) return static_cast<int>(hosts.size());
  if (run.ranks.contains(ranks - 1) && ranks % per_node == 0) return ranks / per_node;
  return std::nullopt;
}

/// Leaves the run with the ranks of its first group alone, and returns how many groups it had.
int keep_first_group(LogRun& run, const std::string& path) {
  std::map<int, std::map<int, LogRank>> groups;
  for (const auto& [rank, place] : run.ranks) {
    std::map<int, LogRank>& group = groups[place.group];
    group.emplace(group.size(), place);
  }
  if (groups.size() < 2) return 1;
  const auto differs = [&](const auto& group) {
    return group.second.size() != groups.begin()->second.size();
  };
  if (std::ssize(run.ranks) != run.ranks.rbegin()->first + 1 ||
      std::ranges::any_of(groups, differs)) {
    throw InputError({path, run.rows.front().line},
                     "the run is split into groups, but they differ in size or some ranks are not "
                     "listed; give a whole log of equal groups");
  }
  run.ranks = groups.begin()->second;
  return static_cast<int>(groups.size());
}

/// Sets the times that only the bandwidth gives, and drops the rows whose time cannot be trusted.
void settle_times(LogRun& run, const std::string& path, std::vector<std::string>& warnings) {
  constexpr double believed_error = 0.05;
  const auto is_unsure = [&](const LogRow& row) {
    const double rate = row.algorithm_bandwidth;
    if (run.has_cpu_times) return rate * believed_error < printing_error;
    return std::abs(row.size / row.time_us / 1e3 - rate) >
           2 * (printing_error + believed_error * rate);
  };
  std::vector<int> lines;
  for (const LogRow& row : run.rows) {
    if (is_unsure(row)) lines.push_back(row.line);
  }
  // Where most rows disagree, it is the bandwidths that are in other units.
  if (!run.has_cpu_times && 2 * lines.size() > run.rows.size()) return;
  std::erase_if(run.rows, is_unsure);
  for (LogRow& row : run.rows) {
    if (run.has_cpu_times) row.time_us = row.size / row.algorithm_bandwidth / 1e3;
  }
  if (lines.empty()) return;
  warnings.push_back(fmt::format(
      "{}:{}: {} row(s) are left out, since {}", path, lines.front(), lines.size(),
      run.has_cpu_times ? "cputime is no latency, and their algbw has too few digits to give one"
                        : "their size over their time is not their algbw"));
}

/// An excerpt may keep the first rank lines only, so the table has the last word.
std::optional<int> rank_count(const LogRun& run, const NcclLogHints& hints,
                              std::optional<int> inferred) {
  const int listed = run.ranks.empty() ? 0 : run.ranks.rbegin()->first + 1;
  const bool complete = listed > 0 && std::ssize(run.ranks) == listed;
  if (hints.ranks && (!complete || *hints.ranks > listed)) return hints.ranks;
  if (inferred) return std::max(listed, *inferred);
  return listed > 0 ? std::optional(listed) : std::nullopt;
}

void add_run(LogRun& run, NcclLogHints hints, Table& table) {
  const int siblings = keep_first_group(run, table.file);
  if (siblings > 1) hints = {.op = hints.op};
  const std::string op = operation_of(run, hints, rank_count(run, hints, {}), table.file);
  const std::optional<int> ranks = rank_count(run, hints, infer_ranks(run, find_collective(op)));
  if (!ranks) {
    throw InputError({table.file, run.rows.front().line},
                     "the log does not show how many ranks ran; give the count with --ranks");
  }
  const std::optional<int> nodes = hints.nodes ? hints.nodes : listed_nodes(run, *ranks);
  const std::string cluster = cluster_preset_for(run.device);
  // A count of wrong results that no row owns casts doubt on them all.
  const bool all_wrong = run.failed && std::ranges::none_of(run.rows, &LogRow::wrong);
  for (const LogRow& row : run.rows) {
    table.rows.push_back({op, cluster, "nccl", nodes ? std::to_string(*nodes) : "",
                          std::to_string(*ranks), number_text(row.size, 15),
                          number_text(row.time_us), std::to_string(siblings),
                          number_text(all_wrong ? 1 : row.wrong)});
    table.lines.push_back(row.line);
  }
}

}  // namespace

Table read_nccl_log(const std::string& path, const NcclLogHints& hints,
                    std::vector<std::string>& warnings) {
  Table table{.file = path,
              .columns = {"op", "cluster", "library", "nodes", "gpus", "bytes", "latency_us",
                          "siblings", "wrong"}};
  for (LogRun& run :
       is_nccl_json(path) ? std::vector{read_json_run(path)} : read_log_runs(path, warnings)) {
    settle_times(run, path, warnings);
    if (!run.rows.empty()) add_run(run, hints, table);
  }
  const auto is_wrong = [](const std::vector<std::string>& row) { return row.back() != "0"; };
  if (const auto wrong = std::ranges::find_if(table.rows, is_wrong); wrong != table.rows.end()) {
    warnings.push_back(
        fmt::format("{}:{}: the run gave wrong results, so the machine may be faulty", path,
                    table.lines[wrong - table.rows.begin()]));
  }
  if (table.rows.empty()) {
    throw InputError(warnings.empty()
                         ? path +
                               ": no timed row of nccl-tests was found; give a log with its table"
                         : warnings.back() + "; no row is left");
  }
  return table;
}

}  // namespace rackcast
