// What each benchmark client reports of a run, and the helpers that their readers share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/value.hpp"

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
  std::string client;   ///< vllm, sglang, aiperf, guidellm or inference-perf.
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
  double length_ratio = 1;   ///< Of a random data set: the lower end over the nominal length.
  double prefix_tokens = 0;  ///< Of each prompt, what earlier requests have sent too.
  double prefix_count = 1;
  bool reports_drafts = false;  ///< Then `server` has draft_tokens if there were any.
  std::string odd_drafts;       ///< How they were made, unless as one chain by one more layer.
  std::optional<double> acceptance_length;
  std::string approximation;      ///< How the load differed from any that a table can state.
  Value server = Value::map();    ///< Settings, by their column in a table of serving runs.
  Value measured = Value::map();  ///< Latencies and throughput, by their column.
};

constexpr double most_reported = 1e15;
/// A gamma shape at which the gaps between arrivals are as good as even.
constexpr double even_gaps = 1000;

/// Unset for Python's infinity, which JSON lacks: it is written bare or as text, and means no
/// limit.
std::optional<double> reported_number(const Value& map, std::string_view path);
std::string reported_text(const Value& map, std::string_view path);

/// The paths at which a client's summary of a quantity has each statistic.
struct SummaryKeys {
  const char* mean;
  const char* median;
  const char* p99;
  const char* deviation;
};
void read_reported_times(const Value& summary, const SummaryKeys& keys, const std::string& metric,
                         double unit_ms, Value& measured);
ReportedLengths read_reported_lengths(const Value& summary, const SummaryKeys& keys);

/// `vllm bench serve` and SGLang's client, which grew out of it and still shares most keys.
BenchmarkResult read_bench_serve(const Value& record);
/// The summaries that those two print, under their titles.
std::vector<BenchmarkResult> read_printed_summaries(const std::string& path);
bool is_summary_title(std::string_view line);

BenchmarkResult read_aiperf(const Value& record, const Value& metrics);
std::vector<BenchmarkResult> read_guidellm(const Value& report);
BenchmarkResult read_inference_perf(const Value& record);

}  // namespace rackcast
