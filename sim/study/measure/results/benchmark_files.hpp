// The results of benchmark clients, as serving runs.
#pragma once

#include "base/io/table.hpp"
#include "base/warning.hpp"
#include "sim/study/measure/results/clients.hpp"

namespace rackcast {

/// Whether the file holds JSON objects, or a client's printed summary.
bool is_benchmark_file(const std::string& path);

/// The file holds one result, a list of them, or one after another as the clients append them.
std::vector<BenchmarkResult> read_benchmark_results(const std::string& path);

/// A row for each run, in the layout that `read_serving_runs` takes. The file gives the load and
/// the lengths; of the server it fills in only what `scenario`, a document or null, leaves out.
/// Whatever had to be assumed goes into `warnings`. Where the run that is simulated is not the one
/// that was made, that goes into `conflicts` too: such a run may be compared, but not fitted.
Table read_benchmark_file(const std::string& path, const Value& scenario, Warnings& warnings,
                          std::vector<std::string>& conflicts);

}  // namespace rackcast
