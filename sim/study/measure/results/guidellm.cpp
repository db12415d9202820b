// GuideLLM's report, which has a benchmark for each load.
#include <algorithm>

#include "sim/study/measure/results/clients.hpp"

namespace rackcast {
namespace {

constexpr SummaryKeys guidellm_keys{"mean", "median", "percentiles.p99", "std_dev"};

void read_strategy(const Value& benchmark, BenchmarkResult& result) {
  const Value& strategy = benchmark.at("config").at("strategy");
  const std::string type = reported_text(strategy, "type_");
  if (type == "synchronous") {
    result.concurrency = 1;
  } else if (type == "concurrent") {
    result.concurrency = strategy.at("streams").as_number(1, most_reported);
  } else if (type == "throughput") {
    // It sends as fast as it may, and most of its requests may not have ended by its deadline.
    const double sent = benchmark.at("metrics").at("request_totals").at("total").as_number(0);
    result.concurrency =
        std::min(sent, reported_number(strategy, "max_concurrency").value_or(sent));
  } else if (type == "constant" || type == "poisson") {
    result.rate = strategy.at("rate").as_number(0, most_reported);
    result.burstiness = type == "constant" ? even_gaps : 1;
  } else {
    result.approximation = "its rate followed a trace, and is taken as its mean";
    result.rate = result.completed / benchmark.at("duration").as_number(1e-9, most_reported);
  }
}

/// A later turn's prompt opens with the conversation so far, which the server has seen.
void read_synthetic_data(const Value& data, BenchmarkResult& result) {
  const Value* buckets = data.find("prefix_buckets");
  if (buckets != nullptr) {
    double weights = 0;
    double tokens = 0;
    double count = 0;
    for (const Value& bucket : buckets->items()) {
      const double weight = reported_number(bucket, "bucket_weight").value_or(1);
      weights += weight;
      tokens += weight * reported_number(bucket, "prefix_tokens").value_or(0);
      count += reported_number(bucket, "prefix_count").value_or(1);
    }
    if (weights > 0) result.prefix_tokens = tokens / weights;
    result.prefix_count = std::max(1.0, count);
  }
  const auto added = reported_number(data, "prompt_tokens");
  if (added && reported_number(data, "turns") > 1) {
    result.prefix_tokens = std::max(0.0, result.input.mean - *added);
    result.input.spread = {result.input.mean, result.input.mean, 0};
  }
}

BenchmarkResult read_guidellm_benchmark(const Value& benchmark, const Value* data) {
  BenchmarkResult result{.place = benchmark.place(), .client = "guidellm"};
  const Value& metrics = benchmark.at("metrics");
  const auto successful = [&](const char* key) -> const Value& {
    return metrics.at(key).at("successful");
  };
  result.served_model = reported_text(benchmark, "config.backend.model");
  result.completed = successful("request_totals").as_number(0, most_reported);
  result.failed = reported_number(metrics, "request_totals.errored").value_or(0);
  result.input = read_reported_lengths(successful("prompt_token_count"), guidellm_keys);
  result.output = read_reported_lengths(successful("output_token_count"), guidellm_keys);
  read_strategy(benchmark, result);
  if (data != nullptr && data->is_list() && data->items().size() == 1 && data->items()[0].is_map())
    read_synthetic_data(data->items()[0], result);
  // Its time_per_output_token_ms includes the first token; this is what others call TPOT.
  read_reported_times(successful("inter_token_latency_ms"), guidellm_keys, "tpot", 1,
                      result.measured);
  read_reported_times(successful("time_to_first_token_ms"), guidellm_keys, "ttft", 1,
                      result.measured);
  read_reported_times(successful("request_latency"), guidellm_keys, "e2e", 1e3, result.measured);
  result.measured.set("duration_s", reported_number(benchmark, "duration"))
      .set("output_tokens_per_s",
           reported_number(metrics, "output_tokens_per_second.successful.mean"));
  return result;
}

}  // namespace

std::vector<BenchmarkResult> read_guidellm(const Value& report) {
  std::vector<BenchmarkResult> results;
  results.reserve(report.at("benchmarks").items().size());
  for (const Value& benchmark : report.at("benchmarks").items())
    results.push_back(read_guidellm_benchmark(benchmark, report.find_path("config.spec.data")));
  return results;
}

}  // namespace rackcast
