// Tables of real servers' runs, one a row, turned into scenarios and predicted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/io/table.hpp"
#include "base/parallel.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {

bool is_serving_table(const Table& table);

struct ServingRun {
  std::optional<ScenarioSpec> scenario;
  std::optional<Plan> plan;      ///< Unset where the row cannot be simulated...
  std::string reason;            ///< ...for this reason.
  std::optional<Duration> ttft;  ///< Measured means.
  std::optional<Duration> tpot;
  std::optional<Duration> e2e;
  bool has_impossible_time = false;
  Place place;
};

/// `base` is a scenario document with what the rows leave out, or null. A row's own cells win.
/// `profile`, where not null, replaces the scenario's.
std::vector<ServingRun> read_serving_runs(const Table& table, const Value& base,
                                          const std::shared_ptr<const Profile>& profile,
                                          const Progress& progress);
/// A table with a row for each request is one run that replays them.
ServingRun read_request_run(const Table& table, const Value& base,
                            const std::shared_ptr<const Profile>& profile);

struct ServingPrediction {
  Duration ttft;
  std::optional<Duration> tpot;
  Duration e2e;
  ErrorBands bands;
};

/// Nothing where no request completes. `timing` replaces that of every pool, and `requests`
/// shortens the run.
std::optional<ServingPrediction> predict(const ServingRun& serving,
                                         const EngineTiming* timing = nullptr,
                                         std::optional<std::int64_t> requests = {});

}  // namespace rackcast
