#include "sim/study/measure/measurement_files.hpp"

#include "base/io/csv_reader.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "comm/fit/measurements.hpp"
#include "kernels/fit/measurements.hpp"
#include "sim/study/measure/benchmark_files.hpp"
#include "sim/study/measure/serving_runs.hpp"

namespace rackcast {
namespace {

Measurements::File read_any_table(const std::string& path, const MeasurementOptions& options,
                                  Warnings& warnings) {
  if (is_benchmark_file(path))
    return {.table = read_benchmark_file(path, options.scenario, warnings)};
  if (!is_nccl_log(path)) return {.table = read_table(path)};
  Measurements::File log;
  log.table = read_nccl_log(path, options.hints, log.faults);
  warnings.add_notes(log.faults);
  return log;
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
  const std::size_t column = table.column(condition.substr(0, equals));
  std::size_t kept = 0;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    if (table.rows[row][column] != condition.substr(equals + 1)) continue;
    table.rows[kept].swap(table.rows[row]);
    table.lines[kept++] = table.lines[row];
  }
  table.rows.resize(kept);
  table.lines.resize(kept);
}

}  // namespace

Measurements read_measurements(const std::vector<std::string>& paths,
                               const MeasurementOptions& options) {
  Measurements measurements{.cluster = options.cluster};
  for (const std::string& path : paths) {
    if (options.progress) options.progress("reading", measurements.files.size(), paths.size());
    Measurements::File& file =
        measurements.files.emplace_back(read_any_table(path, options, measurements.warnings));
    for (const std::string& condition : options.where) keep_matching(condition, file.table);
    file.kind = kind_of(file.table);
    if (const std::string beside = path_beside(path, "cluster.yaml");
        !measurements.cluster && is_file(beside)) {
      measurements.cluster = load_cluster(beside);
    }
  }
  return measurements;
}

bool holds_measurements(const std::string& path) {
  try {
    if (is_benchmark_file(path)) return !read_benchmark_results(path).empty();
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

Value serving_base(const MeasurementOptions& options) {
  Value base = options.scenario;
  if (options.cluster) base.set("cluster", describe(*options.cluster));
  return base;
}

}  // namespace rackcast
