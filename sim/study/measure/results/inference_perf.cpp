// The report that inference-perf writes for one stage of its load.
#include "sim/study/measure/results/clients.hpp"

namespace rackcast {

BenchmarkResult read_inference_perf(const Value& record) {
  constexpr SummaryKeys keys{"mean", "median", "p99", "std"};
  BenchmarkResult result{.place = record.place(), .client = "inference-perf"};
  const Value& load = record.at("load_summary");
  result.concurrency = reported_number(load, "concurrency");
  if (!result.concurrency) result.rate = reported_number(load, "requested_rate");
  if (!result.concurrency && !result.rate) {
    load.fail("gives no load, as in the summary of all stages; give the stages' own files");
  }
  const Value& successes = record.at("successes");
  result.completed = successes.at("count").as_number(0, most_reported);
  result.failed = reported_number(record, "failures.count").value_or(0);
  result.input = read_reported_lengths(successes.at("prompt_len"), keys);
  result.output = read_reported_lengths(successes.at("output_len"), keys);
  for (const auto& [metric, key] :
       {std::pair{"ttft", "latency.time_to_first_token"}, {"e2e", "latency.request_latency"}}) {
    if (const Value* times = successes.find_path(key))
      read_reported_times(*times, keys, metric, 1e3, result.measured);
  }
  // Its own time_per_output_token divides by the chunks of the stream, of which a token may have
  // two.
  const auto first = reported_number(result.measured, "ttft_ms");
  const auto whole = reported_number(result.measured, "e2e_ms");
  if (first && whole && result.output.mean > 1)
    result.measured.set("tpot_ms", (*whole - *first) / (result.output.mean - 1));
  result.measured.set("output_tokens_per_s",
                      reported_number(successes, "throughput.output_tokens_per_sec"));
  return result;
}

}  // namespace rackcast
