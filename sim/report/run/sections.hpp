// The sections that the reports of `run`, `sweep` and `size` share.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/run_result.hpp"

namespace rackcast {

/// A run's fields, nested as `run` prints them or flat as `sweep` does.
struct NamedRun {
  std::string name;
  Value fields;
};

/// "time to first token (p99)" for "ttft p99".
std::string limit_words(std::string_view name);

void add_latency_section(const ScenarioSpec& scenario, const RunResult& result, HtmlPage& page);
/// Each draws one bar for each run.
void add_time_bars(const std::vector<NamedRun>& runs, HtmlPage& page);
void add_memory_bars(const std::vector<NamedRun>& runs, HtmlPage& page);
void add_topology(const Cluster& cluster, HtmlPage& page);

/// What stands behind each run's timing, the warnings, the version, the seed and the inputs.
void add_appendix(const std::vector<NamedRun>& runs, const std::vector<Value>& warnings,
                  const Value& scenario_document, HtmlPage& page);

}  // namespace rackcast
