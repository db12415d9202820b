// The result files of `vllm bench serve` and of SGLang's client.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/study/measure/results/clients.hpp"

namespace rackcast {
namespace {

/// Failed requests are listed too, with an error or without a reply.
std::optional<ReportedLengths::Spread> listed_spread(const Value& record, std::string_view key) {
  if (record.find(key) == nullptr || record.find("output_lens") == nullptr) return std::nullopt;
  const std::vector<Value>& lengths = record.at(key).items();
  const std::vector<Value>& replies = record.at("output_lens").items();
  if (lengths.size() != replies.size()) record.at(key).fail("must be as long as output_lens");
  std::vector<double> sample;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    if (!replies[i].is_null() && replies[i].as_number(0, most_reported) > 0)
      sample.push_back(lengths[i].as_number(0, most_reported));
  }
  if (sample.empty()) return std::nullopt;
  const auto count = static_cast<double>(sample.size());
  const double mean = std::accumulate(sample.begin(), sample.end(), 0.0) / count;
  double squares = 0;
  for (const double length : sample) squares += (length - mean) * (length - mean);
  const auto [least, most] = std::ranges::minmax(sample);
  return ReportedLengths::Spread{least, most, std::sqrt(squares / count)};
}

/// speculative_num_draft_tokens counts the tokens that a step verifies, the last accepted included.
void read_sglang_drafts(const Value& info, BenchmarkResult& result) {
  result.reports_drafts = true;
  const std::string algorithm = reported_text(info, "speculative_algorithm");
  if (algorithm.empty()) return;
  const auto verified = reported_number(info, "speculative_num_draft_tokens");
  const auto steps = reported_number(info, "speculative_num_steps");
  if (verified || steps) result.server.set("draft_tokens", verified ? *verified - 1 : *steps);
  if (reported_number(info, "speculative_eagle_topk").value_or(1) > 1) {
    result.odd_drafts = "as a tree";
  } else if (!(verified || steps) || !(algorithm.starts_with("EAGLE") || algorithm == "NEXTN")) {
    result.odd_drafts = "by " + algorithm;
  }
}

void read_acceptance(const Value& record, BenchmarkResult& result) {
  for (const char* key : {"accept_length", "spec_decode_acceptance_length"}) {
    if (const auto length = reported_number(record, key); length > 0)
      result.acceptance_length = length;
  }
  const auto drafts = reported_number(record, "spec_decode_num_drafts");
  const auto tokens = reported_number(record, "spec_decode_draft_tokens");
  if (drafts > 0 && tokens > 0) result.server.set("draft_tokens", std::round(*tokens / *drafts));
}

/// With attention DP, SGLang's tp_size counts all of a stage's GPUs; without, dp_size is replicas.
void read_sglang_server(const Value& info, BenchmarkResult& result) {
  if (const auto gpus = reported_number(info, "tp_size")) {
    const auto degree = [&](const char* key) {
      return std::max(1.0, reported_number(info, key).value_or(1));
    };
    // Since 1.0, attention's ranks have a key of their own.
    const bool shared_key =
        reported_text(info, "enable_dp_attention") == "true" && degree("attn_dp_size") == 1;
    const double ranks = shared_key ? degree("dp_size") : degree("attn_dp_size");
    result.server.set("replicas", shared_key ? 1 : degree("dp_size"))
        .set("tp", *gpus / ranks / degree("attn_cp_size"))
        .set("dp", ranks);
    for (const auto& [column, key] : {std::pair{"cp", "attn_cp_size"}, {"dcp", "dcp_size"}}) {
      if (degree(key) > 1) result.server.set(column, degree(key));
    }
    if (const auto running = reported_number(info, "max_running_requests"))
      result.server.set("max_batch_size", std::ceil(*running / ranks));
  }
  for (const auto& [column, key] : {std::pair{"pp", "pp_size"},
                                    {"ep", "ep_size"},
                                    {"max_batch_tokens", "chunked_prefill_size"},
                                    {"memory_fraction", "mem_fraction_static"},
                                    {"stream_interval", "stream_interval"},
                                    {"poll_steps", "scheduler_recv_interval"}}) {
    // A setting that is switched off reads -1.
    if (const Value* value = info.find(key); value != nullptr && value->as_number() > 0)
      result.server.set(column, *value);
  }
  if (reported_text(info, "kv_cache_dtype").starts_with("fp8"))
    result.server.set("kv_dtype", "fp8");
  result.server.set("engine", "sglang").set("engine_version", reported_text(info, "version"));
  result.served_model = reported_text(info, "model_path");
  if (reported_text(info, "disable_radix_cache") == "true")
    result.server.set("prefix_caching", false);
  read_sglang_drafts(info, result);
}

/// The backend names the protocol, which only some engines have to themselves.
void read_backend(const Value& record, BenchmarkResult& result) {
  const std::string backend = lower_case(reported_text(record, "backend"));
  for (const Engine& engine : engines()) {
    for (const std::string_view start : engine.backends) {
      if (backend.starts_with(start)) result.server.set("engine", engine.name);
    }
  }
}

void read_client_latencies(const Value& record, Value& measured) {
  for (const auto& [metric, key] : {std::pair<std::string, std::string>{"ttft", "ttft"},
                                    {"tpot", "tpot"},
                                    {"e2e", "e2el"},
                                    {"e2e", "e2e_latency"},
                                    {"itl", "itl"}}) {
    for (const auto& [ending, statistic] :
         {std::pair{"_ms", "mean_"}, {"_p50_ms", "median_"}, {"_p99_ms", "p99_"}}) {
      if (const auto time = reported_number(record, statistic + key + "_ms"))
        measured.set(metric + ending, *time);
    }
  }
}

}  // namespace

BenchmarkResult read_bench_serve(const Value& record) {
  const bool sglang = record.find("total_output_tokens_retokenized") != nullptr;
  BenchmarkResult result{.place = record.place(), .client = sglang ? "sglang" : "vllm"};
  result.dataset = lower_case(reported_text(record, "dataset_name"));
  result.served_model = reported_text(record, "model_id");
  const auto duration = reported_number(record, "duration");
  result.completed = record.at("completed").as_number(0, most_reported);
  if (reported_text(record, "request_rate") == "trace" ||
      record.find("ramp_up_strategy") != nullptr) {
    result.approximation = "its rate followed a trace or a ramp, and is taken as its mean";
    result.rate = result.completed / record.at("duration").as_number(1e-9, most_reported);
  } else {
    result.rate = reported_number(record, "request_rate");
  }
  result.concurrency = reported_number(record, "max_concurrency");
  const auto has_key = [&](std::string_view key) {
    return std::ranges::count(record.entries(), key, &Value::Entry::key) > 0;
  };
  if (has_key("burstiness"))
    result.burstiness =
        std::min(reported_number(record, "burstiness").value_or(even_gaps), even_gaps);
  result.load_known = has_key("request_rate") || result.concurrency;
  const double sent = reported_number(record, "num_prompts").value_or(result.completed);
  result.failed = std::max(reported_number(record, "failed").value_or(0), sent - result.completed);

  for (const auto& [lengths, name] :
       {std::pair<ReportedLengths*, std::string>{&result.input, "input"},
        {&result.output, "output"}}) {
    lengths->mean = record.at("total_" + name + "_tokens").as_number(0, most_reported) /
                    std::max(1.0, result.completed);
    lengths->spread = listed_spread(record, name + "_lens");
    // SGLang writes these whichever data set it plays.
    if (sglang && result.dataset.starts_with("random"))
      lengths->nominal = reported_number(record, "random_" + name + "_len");
  }
  if (result.input.nominal) result.length_ratio = record.at("random_range_ratio").as_number(0, 1);

  read_backend(record, result);
  // A router in front of two pools lists their servers, which the scenario describes.
  if (const Value* info = record.find("server_info");
      info != nullptr && info->is_map() && info->find("decode") == nullptr)
    read_sglang_server(*info, result);
  read_acceptance(record, result);
  read_client_latencies(record, result.measured);
  result.measured.set("duration_s", duration)
      .set("output_tokens_per_s", reported_number(record, "output_throughput"));
  return result;
}

}  // namespace rackcast
