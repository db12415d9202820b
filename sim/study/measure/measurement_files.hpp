// Reading the files that `fit` and `validate` take, whatever their kind.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/table.hpp"
#include "base/parallel.hpp"
#include "base/warning.hpp"
#include "comm/logs/nccl_log.hpp"
#include "topologies/cluster.hpp"

namespace rackcast {

enum class MeasurementKind : std::uint8_t { kernels, comm, serving, requests };

/// What the command line adds to the files.
struct MeasurementOptions {
  std::optional<ClusterSpec> cluster;
  Value scenario;  ///< A scenario document with what serving results leave out, or null.
  Value profile;   ///< A loaded profile, or null.
  NcclLogHints hints;
  std::vector<std::string>
      where;  ///< "column=value" or "column!=value": keep the rows that match all.
  Progress progress;
};

/// `given` maps the options of `fit` and `validate` to their values: cluster, scenario, profile,
/// where, op, ranks and nodes. A scenario is a path or a map. Errors name each value's own place.
MeasurementOptions measurement_options(const Value& given, Progress progress);

struct Measurements {
  struct File {
    MeasurementKind kind = MeasurementKind::kernels;
    Table table;
    std::vector<std::string> faults;  ///< Of a log: its wrong results and its broken rows.
    /// Where a benchmark's result contradicts the scenario. `validate` warns, and `fit` refuses.
    std::vector<std::string> conflicts;

    bool times_hardware() const {
      return kind == MeasurementKind::kernels || kind == MeasurementKind::comm;
    }
  };
  std::vector<File> files;
  std::optional<Table> servers;  ///< Of the runs in tables of requests.
  /// The options' cluster, or else the cluster.yaml that a calibration left beside the files.
  std::optional<ClusterSpec> cluster;
  Warnings warnings;
};

Measurements read_measurements(const std::vector<std::string>& paths,
                               const MeasurementOptions& options);

/// Whether the file holds measurements of any kind that `read_measurements` takes.
bool holds_measurements(const std::string& path);

/// The options' scenario, on their cluster where they give one.
Value serving_base(const MeasurementOptions& options);

/// The profile that the options' scenario names; null where it names none.
Value scenario_profile(const MeasurementOptions& options);

}  // namespace rackcast
