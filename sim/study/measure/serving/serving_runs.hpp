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
  std::optional<Duration> ttft_median;
  std::optional<Duration> tpot_median;
  std::optional<Duration> ttft_tail;  ///< The 99th percentiles.
  std::optional<Duration> tpot_tail;
  std::string source;   ///< The harness, for cross-validation alone.
  std::string assumed;  ///< What its row left open and is not taken at its default.
  bool has_impossible_time = false;
  Place place;

  bool has_measurement() const { return ttft || tpot || e2e || tpot_median; }
};

/// `base` is a scenario document with what the rows leave out, or null. A row's own cells win.
/// `profile`, where not null, replaces the scenario's.
std::vector<ServingRun> read_serving_runs(const Table& table, const Value& base,
                                          const std::shared_ptr<const Profile>& profile,
                                          const Progress& progress);

struct ServingPrediction {
  Spread ttft;
  std::optional<Spread> tpot;
  std::optional<Spread> itl;
  Spread e2e;
  double output_tokens_per_s = 0;
  ErrorBands bands;
  Band kernel_band;  ///< See RunResult.
  /// For each request, on average.
  Duration front_end_time;
  double streams_met = 0;
  Duration cold_start;  ///< For each of the first requests.
  std::optional<Power> gpu_draw;

  std::optional<Spread> latency(Metric metric) const {
    if (metric == Metric::ttft) return ttft;
    if (metric == Metric::e2e) return e2e;
    return metric == Metric::tpot ? tpot : itl;
  }
};

/// Nothing where no request completes. `timing` replaces that of every pool, and `requests`
/// shortens the run.
std::optional<ServingPrediction> predict(const ServingRun& serving,
                                         const EngineTiming* timing = nullptr,
                                         std::optional<std::int64_t> requests = {},
                                         SimulationOptions options = {});

}  // namespace rackcast
