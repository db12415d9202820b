// Acceptance of the hardware: the GPUs are all there, of the right kind, sound, and fast enough.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "sim/study/measure/acceptance/rows.hpp"

namespace rackcast {
namespace {

/// Counts what is wrong, and remembers the first.
struct FaultCount {
  Measured found{0, "all tables"};

  void add(const std::string& source) {
    if (found.value++ == 0) found.source = source;
  }
};

/// Empty where the row does not say.
std::string gpu_of_row(const DeliveredRow& row) {
  constexpr std::string_view calibrated = "calibrated-";
  if (!row.text("gpu").empty()) return row.text("gpu");
  const std::string cluster = lower_case(row.text("cluster"));
  if (cluster.starts_with(calibrated)) return cluster.substr(calibrated.size());
  return find_embedded(cluster_presets(), cluster) ? load_cluster(cluster).gpu.preset : "";
}

/// The sound rows of the right GPU, file by file.
struct HardwareRows {
  std::vector<std::vector<DeliveredRow>> files;
  FaultCount foreign;
  FaultCount faulty;
};

HardwareRows sort_rows(const Measurements& measurements, const Accelerator& gpu) {
  HardwareRows rows;
  for (const Measurements::File& file : measurements.files) {
    if (file.kind != MeasurementKind::kernels && file.kind != MeasurementKind::comm) continue;
    for (const std::string& fault : file.faults) rows.faulty.add(fault);
    std::vector<DeliveredRow>& sound = rows.files.emplace_back();
    for (std::size_t index = 0; index < file.table.rows.size(); ++index) {
      const DeliveredRow row{&file.table, index};
      if (const std::string name = gpu_of_row(row); !name.empty() && !is_gpu_named(name, gpu)) {
        rows.foreign.add(fmt::format("{} is of {}", row.place(), name));
      } else if (!(row.number("latency_us") > 0)) {
        rows.faulty.add(row.place() + " has no time");
      } else {
        sound.push_back(row);
      }
    }
  }
  if (!measurements.cluster) return rows;
  // Parts of one name are sold with different memories; a driver keeps back a little.
  constexpr double least_memory_share = 0.95;
  const Accelerator& found = measurements.cluster->gpu;
  if (!is_gpu_named(found.preset.empty() ? found.name : found.preset, gpu) ||
      found.memory < gpu.memory * least_memory_share)
    rows.foreign.add(fmt::format("the cluster has {} with {}", found.name, to_text(found.memory)));
  // The calibrator writes no row for a wrong result, but notes it.
  if (const Value* notes = measurements.cluster->discovered.find("notes")) {
    for (const Value& note : notes->items()) {
      if (note.as_text().starts_with("wrong result")) rows.faulty.add(note.as_text());
    }
  }
  return rows;
}

/// A floor with a `side` holds for that cube on every GPU; one without, for each table's best
/// product.
void check_gemm_floor(const Value& floor, const HardwareRows& measured, int gpus, TestRows& rows) {
  const std::string dtype = floor.at("dtype").as_text();
  const Value* side = floor.find("side");
  std::optional<Measured> slowest;
  std::set<std::string> places;
  for (const std::vector<DeliveredRow>& file : measured.files) {
    std::optional<Measured> found;
    for (const DeliveredRow& row : file) {
      double flops = 2 * row.number("batch").value_or(1);
      bool wanted = lower_case(row.text("op")) == "gemm" && lower_case(row.text("dtype")) == dtype;
      for (const char* size : {"m", "n", "k"}) {
        flops *= row.number(size).value_or(0);
        wanted = wanted && (side == nullptr || row.number(size) == side->as_number());
      }
      if (!wanted) continue;
      if (!row.text("where").empty()) places.insert(row.text("where"));
      const double tflops = flops / *row.number("latency_us") / 1e6;
      if (!found || (side != nullptr ? tflops < found->value : tflops > found->value))
        found = {tflops, row.place()};
    }
    if (found && (!slowest || found->value < slowest->value)) slowest = found;
  }
  const std::string test =
      side != nullptr ? fmt::format("{} GEMM of {} cubed, slowest GPU", dtype, side->as_text())
                      : dtype + " GEMM, best shape";
  rows.push_back(
      {test, TestRow::at_least, floor.at("least_tflops").as_number(0), "TFLOPS", slowest});
  if (side == nullptr) return;
  const Measured counted{std::max(1.0, static_cast<double>(places.size())),
                         "the names in the `where` column of that GEMM"};
  rows.push_back({"GPUs measured", TestRow::at_least, 1.0 * gpus, "GPUs",
                  slowest ? std::optional(counted) : std::nullopt});
}

/// The slowest row at each table's size nearest to the floor's. Large messages run at one rate, and
/// a quick calibration steps through sizes 16 times apart.
TestRow check_all_reduce_floor(const Value& floor, const HardwareRows& measured) {
  constexpr double size_reach = 4;
  const int gpus = floor.at("gpus").as_int(2, max_cluster_gpus);
  const int nodes = floor.at("nodes").as_int(1, gpus);
  const double bytes = floor.at("bytes").as_number(1);
  std::optional<Measured> slowest;
  for (const std::vector<DeliveredRow>& file : measured.files) {
    std::optional<Measured> found;
    double nearest = size_reach;
    for (const DeliveredRow& row : file) {
      const double size = row.number("bytes").value_or(0);
      if (lower_case(row.text("op")) != "all_reduce" || size <= 0 || row.number("gpus") != gpus ||
          row.number("nodes").value_or(1) != nodes || row.number("siblings") > 1)
        continue;
      const double distance = std::max(size / bytes, bytes / size);
      const double rate =
          all_reduce_bus_rate(Bytes(size), gpus, microseconds(*row.number("latency_us")));
      if (distance > nearest || (found && distance == nearest && rate >= found->value)) continue;
      nearest = distance;
      found = {rate, fmt::format("{}, {}", row.place(), to_text(Bytes(size)))};
    }
    if (found && (!slowest || found->value < slowest->value)) slowest = found;
  }
  return {fmt::format("all-reduce bus bandwidth, {} GPUs in {} node{}", gpus, nodes,
                      nodes == 1 ? "" : "s"),
          TestRow::at_least, floor.at("least_bus_gb_per_s").as_number(0), "GB/s", slowest};
}

}  // namespace

bool is_gpu_named(const std::string& name, const Accelerator& gpu) {
  const std::string folded = folded_name(name);
  if (folded == folded_name(gpu.name) || folded == folded_name(gpu.preset)) return true;
  // The calibrator names a part that has no preset as its driver does.
  return gpu.preset.empty() && folded.find(folded_name(gpu.name)) != std::string::npos;
}

void check_hardware(const Value& tests, const ClusterSpec& bought, const Measurements& measurements,
                    TestRows& rows) {
  const HardwareRows measured = sort_rows(measurements, bought.gpu);
  rows.push_back({"rows of another GPU than " + bought.gpu.name, TestRow::at_most, 0, "rows",
                  measured.foreign.found});
  rows.push_back(
      {"wrong or unfinished measurements", TestRow::at_most, 0, "rows", measured.faulty.found});
  for (const Value& floor : tests.at("gemm").items())
    check_gemm_floor(floor, measured, bought.nodes.value_or(1) * bought.gpus_per_node, rows);
  for (const Value& floor : tests.at("all_reduce").items())
    rows.push_back(check_all_reduce_floor(floor, measured));
}

}  // namespace rackcast
