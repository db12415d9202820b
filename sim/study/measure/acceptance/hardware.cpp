// Acceptance of the hardware: the GPUs are all there, of the right kind, sound, and fast enough.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/study/measure/acceptance/check.hpp"

namespace rackcast {
namespace {

/// A row with a time, of the right GPU.
struct SoundRow {
  RowReader cells;
  std::string place;
  double latency_us = 0;
};
using SoundTables = std::vector<std::vector<SoundRow>>;

/// Empty where the row does not say.
std::string gpu_of_row(const RowReader& row) {
  constexpr std::string_view calibrated = "calibrated-";
  if (!row.text("gpu").empty()) return std::string(row.text("gpu"));
  const std::string cluster = row.word("cluster");
  if (cluster.starts_with(calibrated)) return cluster.substr(calibrated.size());
  return find_embedded(cluster_presets(), cluster) ? load_cluster(cluster).gpu.preset : "";
}

/// Its evidence is the first fault.
TestRow no_faults(const std::string& test, const std::vector<std::string>& faults) {
  return {test, TestRow::at_most, 0, "rows",
          Measured{static_cast<double>(faults.size()), faults.empty() ? "all tables" : faults[0]}};
}

/// Tests that no row is faulty or of another GPU, and gives the others.
SoundTables check_rows(const Measurements& measurements, const Accelerator& gpu, TestRows& rows) {
  SoundTables tables;
  std::vector<std::string> foreign;
  std::vector<std::string> faulty;
  for (const Measurements::File& file : measurements.files) {
    if (!file.times_hardware()) continue;
    faulty.insert(faulty.end(), file.faults.begin(), file.faults.end());
    std::vector<SoundRow>& sound = tables.emplace_back();
    for (RowReader row(file.table); !row.at_end(); row.next()) {
      std::string place(row.text("where"));
      if (place.empty())
        place = fmt::format("{}:{}", file_name(file.table.file), file.table.lines[row.row()]);
      if (const std::string name = gpu_of_row(row); !name.empty() && !is_gpu_named(name, gpu)) {
        foreign.push_back(fmt::format("{} is of {}", place, name));
      } else if (const double time = number_in(row, "latency_us").value_or(0); time > 0) {
        sound.push_back({row, place, time});
      } else {
        faulty.push_back(place + " has no time");
      }
    }
  }
  if (const std::optional<ClusterSpec>& cluster = measurements.cluster) {
    // Parts of one name are sold with different memories; a driver keeps back a little.
    constexpr double least_memory_share = 0.95;
    const Accelerator& found = cluster->gpu;
    if (!is_gpu_named(found.preset.empty() ? found.name : found.preset, gpu) ||
        found.memory < gpu.memory * least_memory_share)
      foreign.push_back(
          fmt::format("the cluster has {} with {}", found.name, to_text(found.memory)));
    // The calibrator writes no row for a wrong result, but notes it.
    if (const Value* notes = cluster->discovered.find("notes")) {
      for (const Value& note : notes->items()) {
        if (note.as_text().starts_with("wrong result")) faulty.push_back(note.as_text());
      }
    }
  }
  rows.push_back(no_faults("rows of another GPU than " + gpu.name, foreign));
  rows.push_back(no_faults("wrong or unfinished measurements", faulty));
  return tables;
}

/// A floor with a `side` holds for that cube on every GPU; one without, for each table's best
/// product.
void check_gemm_floor(const Value& floor, const SoundTables& tables, int gpus, TestRows& rows) {
  const std::string dtype = floor.at("dtype").as_text();
  const Value* side = floor.find("side");
  std::optional<Measured> slowest;
  std::set<std::string> places;
  for (const std::vector<SoundRow>& table : tables) {
    std::optional<Measured> found;
    for (const auto& [row, place, latency_us] : table) {
      double flops = 2 * number_in(row, "batch").value_or(1);
      bool wanted = row.word("op") == "gemm" && row.word("dtype") == dtype;
      for (const char* size : {"m", "n", "k"}) {
        flops *= number_in(row, size).value_or(0);
        wanted = wanted && (side == nullptr || number_in(row, size) == side->as_number());
      }
      if (!wanted) continue;
      if (!row.text("where").empty()) places.insert(place);
      const double tflops = flops / latency_us / 1e6;
      if (!found || (side != nullptr ? tflops < found->value : tflops > found->value))
        found = {tflops, place};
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

/// Zero for a row of another operation. Grouped sends are an all-to-all of the busiest GPU's bytes.
double bytes_in_row(const RowReader& row, Collective op) {
  if (find_collective(row.word("op")) == op) return number_in(row, "bytes").value_or(0);
  const auto precision = find_precision(row.word("dtype"));
  if (op != Collective::all_to_all || !precision || row.word("library") != "nccl") return 0;
  double bytes = bytes_per_value(*precision).value * number_in(row, "imbalance").value_or(1);
  for (const char* factor : {"tokens", "top_k", "hidden"})
    bytes *= number_in(row, factor).value_or(0);
  return bytes;
}

/// The slowest row at each table's size nearest to the floor's. Large messages run at one rate, and
/// a quick calibration steps through sizes 16 times apart.
TestRow check_bus_floor(Collective op, const Value& floor, const SoundTables& tables) {
  constexpr double size_reach = 4;
  const int gpus = floor.at("gpus").as_int(2, max_cluster_gpus);
  const int nodes = floor.at("nodes").as_int(1, gpus);
  const double bytes = floor.at("bytes").as_number(1);
  std::optional<Measured> slowest;
  for (const std::vector<SoundRow>& table : tables) {
    std::optional<Measured> found;
    double nearest = size_reach;
    for (const auto& [row, place, latency_us] : table) {
      const double size = bytes_in_row(row, op);
      if (size <= 0 || number_in(row, "gpus") != gpus ||
          number_in(row, "nodes").value_or(1) != nodes || number_in(row, "siblings") > 1)
        continue;
      const double distance = std::max(size / bytes, bytes / size);
      const double rate = bus_rate(op, Bytes(size), gpus, microseconds(latency_us));
      if (distance > nearest || (found && distance == nearest && rate >= found->value)) continue;
      nearest = distance;
      found = {rate, fmt::format("{}, {}", place, to_text(Bytes(size)))};
    }
    if (found && (!slowest || found->value < slowest->value)) slowest = found;
  }
  return {fmt::format("{} bus bandwidth, {} GPUs in {} node{}",
                      op == Collective::all_reduce ? "all-reduce" : "expert exchange", gpus, nodes,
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
  const SoundTables tables = check_rows(measurements, bought.gpu, rows);
  for (const Value& floor : tests.at("gemm").items())
    check_gemm_floor(floor, tables, bought.nodes.value_or(1) * bought.gpus_per_node, rows);
  for (const Value& floor : tests.at("all_reduce").items())
    rows.push_back(check_bus_floor(Collective::all_reduce, floor, tables));
  if (const Value* floors = tests.find("exchange")) {
    for (const Value& floor : floors->items())
      rows.push_back(check_bus_floor(Collective::all_to_all, floor, tables));
  }
}

}  // namespace rackcast
