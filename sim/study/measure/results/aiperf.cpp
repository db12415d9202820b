// AIPerf's profile_export_aiperf.json.
#include <array>

#include "sim/study/measure/results/clients.hpp"

namespace rackcast {
namespace {

constexpr SummaryKeys aiperf_keys{"avg", "p50", "p99", "std"};

double milliseconds_in(const Value& unit) {
  constexpr std::array<std::string_view, 5> names{"ns", "us", "ms", "sec", "s"};
  constexpr std::array<double, 5> sizes{1e-6, 1e-3, 1, 1e3, 1e3};
  return sizes.at(unit.as_choice(names));
}

/// Releases before 0.13 have one `loadgen` with these keys.
void read_loadgen(const Value& load, BenchmarkResult& result) {
  result.concurrency = reported_number(load, "concurrency");
  result.rate = reported_number(load, "request_rate");
  result.load_known = result.concurrency || result.rate;
  const bool even = reported_text(load, "request_rate_mode") == "constant" ||
                    reported_text(load, "arrival_pattern") == "constant";
  result.burstiness = even ? even_gaps : reported_number(load, "arrival_smoothness").value_or(1);
}

void read_phases(const Value& phases, BenchmarkResult& result) {
  const Value* measured = nullptr;
  for (const Value& phase : phases.items()) {
    if (reported_text(phase, "exclude_from_results") == "true" ||
        reported_text(phase, "kind") == "warmup" || reported_text(phase, "name") == "warmup")
      continue;
    if (measured != nullptr)
      phase.fail("the results mix several phases of load; give a file for each load");
    measured = &phase;
  }
  if (measured == nullptr) return;
  const std::string type = reported_text(*measured, "type");
  result.concurrency = reported_number(*measured, "concurrency");
  result.rate = reported_number(*measured, "rate");
  result.load_known = result.concurrency || result.rate;
  result.burstiness = type == "constant" || type == "user_centric"
                          ? even_gaps
                          : reported_number(*measured, "smoothness").value_or(1);
  if (type == "fixed_schedule")
    result.approximation = "its rate followed a trace, and is taken as its mean";
}

const Value* first_item(const Value& record, std::string_view path) {
  const Value* list = record.find_path(path);
  return list != nullptr && !list->items().empty() ? list->items().data() : nullptr;
}

void read_aiperf_prefixes(const Value& dataset, BenchmarkResult& result) {
  const auto part = [&](const std::string& key) {
    return reported_number(dataset, "prefix_prompts." + key).value_or(0);
  };
  result.prefix_tokens =
      part("shared_system_length") + (part("pool_size") > 0 ? part("length") : 0);
  result.prefix_count = std::max(1.0, part("pool_size"));
}

}  // namespace

BenchmarkResult read_aiperf(const Value& record, const Value& metrics) {
  BenchmarkResult result{.place = record.place(), .client = "aiperf", .load_known = false};
  if (const Value* load = record.find_path("input_config.loadgen")) read_loadgen(*load, result);
  if (const Value* phases = record.find_path("input_config.phases")) read_phases(*phases, result);
  if (const Value* name = first_item(record, "input_config.endpoint.model_names"))
    result.served_model = name->as_text();
  if (const Value* model = first_item(record, "input_config.models.items"))
    result.served_model = reported_text(*model, "name");
  if (const Value* dataset = first_item(record, "input_config.datasets"))
    read_aiperf_prefixes(*dataset, result);
  result.completed = metrics.at("request_count").at("avg").as_number(0, most_reported);
  result.failed = reported_number(metrics, "error_request_count.avg").value_or(0);
  result.input = read_reported_lengths(metrics.at("input_sequence_length"), aiperf_keys);
  // Unlike output_token_count, this includes reasoning tokens, which take as long as any.
  result.output = read_reported_lengths(metrics.at("output_sequence_length"), aiperf_keys);
  // AIPerf's inter-token latency is a mean for each request, which others call TPOT.
  for (const auto& [metric, key] : {std::pair{"ttft", "ttft"},
                                    {"ttft", "time_to_first_token"},
                                    {"tpot", "inter_token_latency"},
                                    {"e2e", "request_latency"},
                                    {"itl", "inter_chunk_latency"}}) {
    if (const Value* times = metrics.find(key))
      read_reported_times(*times, aiperf_keys, metric, milliseconds_in(times->at("unit")),
                          result.measured);
  }
  const auto duration = reported_number(metrics, "benchmark_duration.avg");
  if (!result.approximation.empty() && duration > 0) {
    result.rate = result.completed / *duration;
    result.load_known = true;
  }
  result.measured.set("duration_s", duration)
      .set("output_tokens_per_s", reported_number(metrics, "output_token_throughput.avg"));
  return result;
}

}  // namespace rackcast
