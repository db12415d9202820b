// The result files of vLLM's, SGLang's and AIPerf's benchmark clients, as serving runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/io/table.hpp"
#include "base/value.hpp"
#include "base/warning.hpp"

namespace rackcast {

/// What is known of the successful requests' prompt or reply lengths, in tokens.
struct ReportedLengths {
  struct Spread {
    double least = 0;
    double most = 0;
    double deviation = 0;
  };
  double mean = 0;
  std::optional<Spread> spread;   ///< From per-request lengths, or a summary of them.
  std::optional<double> nominal;  ///< The upper end asked of a random data set.
};

/// What one run reports, whichever client wrote it.
struct BenchmarkResult {
  Place place;
  std::string client;   ///< vllm, sglang or aiperf.
  std::string dataset;  ///< Empty where the file does not say; so is `served_model`.
  std::string served_model;
  std::optional<double> rate;  ///< Unset where requests are sent without waiting.
  std::optional<double> concurrency;
  std::optional<double> burstiness;
  bool load_known = true;
  double completed = 0;
  double failed = 0;
  ReportedLengths input;
  ReportedLengths output;
  double length_ratio = 1;  ///< Of a random data set: the lower end over the nominal length.
  bool speculates = false;
  Value server = Value::map();    ///< Settings, by their column in a table of serving runs.
  Value measured = Value::map();  ///< Latencies and throughput, by their column.
};

/// Whether the file holds JSON objects, which among measurements only these results do.
bool is_benchmark_file(const std::string& path);

/// The file holds one result, a list of them, or one after another as the clients append them.
std::vector<BenchmarkResult> read_benchmark_results(const std::string& path);

/// A row for each run, in the layout that `read_serving_runs` takes. The file gives the load and
/// the lengths; of the server it fills in only what `scenario`, a document or null, leaves out.
/// Whatever had to be assumed goes into `warnings`.
Table read_benchmark_file(const std::string& path, const Value& scenario, Warnings& warnings);

}  // namespace rackcast
