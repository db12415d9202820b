// The result files of vLLM's, SGLang's and AIPerf's benchmark clients, as serving runs.
#pragma once

#include <string>

#include "base/io/table.hpp"
#include "base/warning.hpp"
#include "sim/study/measure/benchmark_results.hpp"

namespace rackcast {

/// A row for each run, in the layout that `read_serving_runs` takes. The file gives the load and
/// the lengths; of the server it fills in only what `scenario`, a document or null, leaves out.
/// Whatever had to be assumed goes into `warnings`.
Table read_benchmark_file(const std::string& path, const Value& scenario, Warnings& warnings);

}  // namespace rackcast
