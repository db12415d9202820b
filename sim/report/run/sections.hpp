// The sections that the reports of `run`, `sweep` and `size` share.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "sim/report/page.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {

/// What reports compare between runs, or between the pools of one.
struct Breakdown {
  std::string name;
  Cost time;  ///< Only the shares of its parts are shown.
  Memory memory;
  Standing standing = Standing::calibrated;
  std::array<double, 4> standing_shares{};
};

Breakdown breakdown_of(const std::string& name, const RunResult& result);

/// "time to first token (p99)"
std::string limit_words(const Limit& limit);

/// A simulated time that may be absent or without bound.
std::string observed_text(const std::optional<Duration>& time);

/// Each class against the limits that cover it.
void add_class_table(const RunResult& result, Page& page);
/// A table, with the distributions as detail.
void add_latency_section(const Slo& slo, const RunResult& result, Page& page);
/// "queue", "own prefill": a part of a request's time or of a step's, by its name in a result.
std::string delay_label(std::string_view name);
/// The parts of TTFT and TPOT, for the slowest requests and for all.
void add_tail_table(const Explanation& explanation, Page& page);
/// Load, queue, batch, KV use and latency through the run. It needs a series.
void add_time_charts(const Explanation& explanation, const Slo& slo, Page& page);
/// A table with a row for each run, and stacked bars as detail.
void add_memory_bars(const std::vector<Breakdown>& runs, Page& page);

// The rest are detail, which only HTML shows.

/// One stacked bar for each run.
void add_time_bars(const std::vector<Breakdown>& runs, Page& page);
void add_topology(const Cluster& cluster, Page& page);
/// What stands behind each run's timing, the warnings, the version, the seed and the inputs.
void add_appendix(const std::vector<Breakdown>& runs, const Warnings& warnings,
                  const Value& scenario_document, Page& page);

/// Hits by tier, and the working set against the room.
void add_cache_section(const CacheFigures& cache, const Workload& workload, Page& page);

}  // namespace rackcast
