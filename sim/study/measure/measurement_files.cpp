#include "sim/study/measure/measurement_files.hpp"

#include <fmt/core.h>

#include "base/io/csv_reader.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "comm/fit/measurements.hpp"
#include "kernels/fit/measurements.hpp"
#include "sim/study/measure/columns.hpp"
#include "sim/study/measure/results/benchmark_files.hpp"
#include "sim/study/measure/serving/request_runs.hpp"
#include "sim/study/measure/serving/row_scenario.hpp"
#include "sim/study/measure/serving/serving_runs.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/scenario.hpp"

namespace rackcast {
namespace {

Measurements::File read_any_table(const std::string& path, const MeasurementOptions& options,
                                  Warnings& warnings) {
  Measurements::File file;
  if (is_nccl_log(path)) {
    file.table = read_nccl_log(path, options.hints, file.faults);
    warnings.add_notes(file.faults);
  } else if (is_benchmark_file(path)) {
    file.table = read_benchmark_file(path, options.scenario, warnings, file.conflicts);
  } else {
    file.table = read_table(path);
    add_aliased_columns(file.table.find_column("op") ? "comm" : "serving", file.table);
  }
  return file;
}

void check_file_columns(const Measurements::File& file, const std::optional<ClusterSpec>& cluster,
                        Warnings& warnings) {
  if (file.kind == MeasurementKind::serving) {
    check_columns("serving", file.table, run_columns(), warnings);
  } else if (file.kind == MeasurementKind::comm) {
    check_columns("comm", file.table, comm_columns(), warnings);
  } else if (file.kind == MeasurementKind::kernels) {
    const auto gpu = cluster ? std::optional(cluster->gpu) : std::nullopt;
    if (const auto known = kernel_columns(file.table, gpu))
      check_columns("kernels", file.table, *known, warnings);
  }
}

/// A calibration leaves a description of its cluster beside its tables.
void read_cluster_beside(const std::string& path, Measurements& measurements) {
  const std::string beside = path_beside(path, "cluster.yaml");
  if (!is_file(beside)) return;
  const ClusterSpec found = load_cluster(beside);
  if (!measurements.cluster) measurements.cluster = found;
  if (found.gpu.name != measurements.cluster->gpu.name) {
    throw InputError({beside}, fmt::format("describes {}, but the files before it are of {}; give "
                                           "each cluster's files to a command of their own",
                                           found.gpu.name, measurements.cluster->gpu.name));
  }
}

MeasurementKind kind_of(const Table& table) {
  if (is_comm_table(table)) return MeasurementKind::comm;
  if (is_kernel_table(table)) return MeasurementKind::kernels;
  if (is_serving_table(table)) return MeasurementKind::serving;
  if (table.find_column("arrival_s")) return MeasurementKind::requests;
  throw InputError({table.file},
                   "is not a measurement file: its columns (" + join(table.columns, ", ") +
                       ") fit no kernel, collective or serving layout; see docs/measurements.md");
}

void keep_matching(const std::string& condition, Table& table) {
  const std::size_t equals = condition.find('=');
  if (equals == std::string::npos)
    throw InputError({"--where", 0, condition}, "write column=value, as in --where engine=vllm");
  const bool differs = equals > 0 && condition[equals - 1] == '!';
  const std::size_t column = table.column(condition.substr(0, equals - (differs ? 1 : 0)));
  std::size_t kept = 0;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    if ((table.rows[row][column] == condition.substr(equals + 1)) == differs) continue;
    table.rows[kept].swap(table.rows[row]);
    table.lines[kept++] = table.lines[row];
  }
  table.rows.resize(kept);
  table.lines.resize(kept);
}

}  // namespace

MeasurementOptions measurement_options(const Value& given, Progress progress) {
  constexpr int most_ranks = 1'000'000;
  MeasurementOptions options{.progress = std::move(progress)};
  if (const Value* where = given.find("where")) {
    for (const Value& condition : where->items()) options.where.push_back(condition.as_text());
  }
  if (const Value* cluster = given.find("cluster")) options.cluster = load_cluster(*cluster);
  if (const Value* scenario = given.find("scenario"))
    options.scenario = scenario->is_map() ? *scenario : load_scenario_document(scenario->as_text());
  if (const Value* path = given.find("profile")) options.profile = load_profile(path->as_text());
  if (const Value* op = given.find("op")) options.hints.op = op->as_text();
  if (const Value* ranks = given.find("ranks")) options.hints.ranks = ranks->as_int(1, most_ranks);
  if (const Value* nodes = given.find("nodes")) options.hints.nodes = nodes->as_int(1, most_ranks);
  return options;
}

Measurements read_measurements(const std::vector<std::string>& paths,
                               const MeasurementOptions& options) {
  Measurements measurements{.cluster = options.cluster};
  for (const std::string& path : paths) {
    if (options.progress) options.progress("reading", measurements.files.size(), paths.size());
    Measurements::File& file =
        measurements.files.emplace_back(read_any_table(path, options, measurements.warnings));
    if (is_servers_table(file.table)) {
      if (measurements.servers)
        throw InputError({path}, "is a second table of servers; join the two");
      check_columns("serving", file.table, server_columns(), measurements.warnings);
      measurements.servers = std::move(file.table);
      measurements.files.pop_back();
      continue;
    }
    for (const std::string& condition : options.where) keep_matching(condition, file.table);
    file.kind = kind_of(file.table);
    if (!options.cluster) read_cluster_beside(path, measurements);
    check_file_columns(file, measurements.cluster, measurements.warnings);
  }
  if (measurements.servers && std::ranges::count(measurements.files, MeasurementKind::requests,
                                                 &Measurements::File::kind) == 0) {
    throw InputError({measurements.servers->file},
                     "has no `concurrency` or `request_rate`; add one, or give the table of its "
                     "runs' requests beside it");
  }
  return measurements;
}

bool holds_measurements(const std::string& path) {
  try {
    if (is_benchmark_file(path)) return is_nccl_log(path) || !read_benchmark_results(path).empty();
    const Table header{.columns = CsvReader(path).columns()};
    if (header.find_column("latency_us") || header.find_column("arrival_s") ||
        is_serving_table(header))
      return true;
  } catch (const InputError&) {
    // Not a table; it may still be a log.
  }
  try {
    return is_nccl_log(path);
  } catch (const InputError&) {
    return false;
  }
}

Value scenario_profile(const MeasurementOptions& options) {
  const Value* named = options.scenario.find("profile");
  return named != nullptr ? load_profile(path_beside(named->place().file, named->as_text()))
                          : Value();
}

Value serving_base(const MeasurementOptions& options) {
  Value base = options.scenario;
  if (options.cluster) base.set("cluster", describe(*options.cluster));
  return base;
}

}  // namespace rackcast
