// Reading what each benchmark client reports of a run.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/study/measure/benchmark_files.hpp"

namespace rackcast {
namespace {

constexpr double most_reported = 1e15;
/// A gamma shape at which the gaps between arrivals are as good as even.
constexpr double even_gaps = 1000;

bool is_remark(std::string_view line) {
  return line.starts_with("//") || line.starts_with('#') || is_code_fence(line);
}

/// Takes a whole string or one character off the text.
std::string_view take_token(std::string_view& text) {
  std::size_t end = 1;
  if (text.front() == '"') {
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    ++end;
  }
  const std::string_view token = text.substr(0, end);
  text.remove_prefix(token.size());
  return token;
}

/// Takes the JSON object that opens the text. Two lists are left empty but for their line ends: a
/// value for every token would pass the limit on a document's size, and none is needed.
std::string take_object(std::string_view& text) {
  std::string object;
  bool unwanted = false;
  for (int depth = 0; !text.empty() && (depth > 0 || object.empty());) {
    const std::string_view token = take_token(text);
    if (token == "}" || token == "]") --depth;
    if (depth == 1 && token.starts_with('"'))
      unwanted = token == R"("itls")" || token == R"("generated_texts")";
    if (!unwanted || depth <= 1 || token == "\n") object += token;
    if (token == "{" || token == "[") ++depth;
  }
  return object;
}

/// Python's infinity, which JSON lacks, stands for "no limit" and is written bare or as text.
std::optional<double> reported_number(const Value& map, std::string_view path) {
  const Value* value = map.find_path(path);
  if (value == nullptr || (value->is_text() && lower_case(value->as_text()).starts_with("inf")))
    return std::nullopt;
  return value->as_number(0, most_reported);
}

std::string reported_text(const Value& map, std::string_view path) {
  const Value* value = map.find_path(path);
  return value != nullptr ? std::string(trim(value->as_text())) : std::string();
}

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

/// With attention DP, SGLang's tp_size counts all of a stage's GPUs; without, dp_size is replicas.
void read_sglang_server(const Value& info, BenchmarkResult& result) {
  if (const auto gpus = reported_number(info, "tp_size")) {
    const double ranks = std::max(1.0, reported_number(info, "dp_size").value_or(1));
    const bool attention_dp = reported_text(info, "enable_dp_attention") == "true";
    result.server.set("replicas", attention_dp ? 1 : ranks)
        .set("tp", attention_dp ? *gpus / ranks : *gpus)
        .set("dp", attention_dp ? ranks : 1);
    if (const auto running = reported_number(info, "max_running_requests"))
      result.server.set("max_batch_size", attention_dp ? std::ceil(*running / ranks) : *running);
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
  result.speculates = info.find("speculative_algorithm") != nullptr;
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

/// SGLang's client grew out of vLLM's, and the two still share most keys.
BenchmarkResult read_client_result(const Value& record) {
  const bool sglang = record.find("total_output_tokens_retokenized") != nullptr;
  BenchmarkResult result{.place = record.place(), .client = sglang ? "sglang" : "vllm"};
  result.dataset = lower_case(reported_text(record, "dataset_name"));
  result.served_model = reported_text(record, "model_id");
  result.rate = reported_number(record, "request_rate");
  result.concurrency = reported_number(record, "max_concurrency");
  const auto has_key = [&](std::string_view key) {
    return std::ranges::count(record.entries(), key, &Value::Entry::key) > 0;
  };
  if (has_key("burstiness"))
    result.burstiness =
        std::min(reported_number(record, "burstiness").value_or(even_gaps), even_gaps);
  result.load_known = has_key("request_rate") || result.concurrency;
  result.completed = record.at("completed").as_number(0, most_reported);
  const double sent = reported_number(record, "num_prompts").value_or(result.completed);
  result.failed = std::max(0.0, sent - result.completed);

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
  if (const Value* info = record.find("server_info"); info != nullptr && info->is_map())
    read_sglang_server(*info, result);
  read_client_latencies(record, result.measured);
  result.measured.set("duration_s", reported_number(record, "duration"))
      .set("output_tokens_per_s", reported_number(record, "output_throughput"));
  return result;
}

double milliseconds_in(const Value& unit) {
  constexpr std::array<std::string_view, 5> names{"ns", "us", "ms", "sec", "s"};
  constexpr std::array<double, 5> sizes{1e-6, 1e-3, 1, 1e3, 1e3};
  return sizes.at(unit.as_choice(names));
}

void read_aiperf_latencies(const Value& metrics, Value& measured) {
  // AIPerf's inter-token latency is a mean for each request, which others call TPOT.
  for (const auto& [metric, key] : {std::pair<std::string, std::string>{"ttft", "ttft"},
                                    {"ttft", "time_to_first_token"},
                                    {"tpot", "inter_token_latency"},
                                    {"e2e", "request_latency"},
                                    {"itl", "inter_chunk_latency"}}) {
    const Value* summary = metrics.find(key);
    if (summary == nullptr) continue;
    for (const auto& [ending, statistic] :
         {std::pair{"_ms", "avg"}, {"_p50_ms", "p50"}, {"_p99_ms", "p99"}}) {
      if (const auto time = reported_number(*summary, statistic))
        measured.set(metric + ending, *time * milliseconds_in(summary->at("unit")));
    }
  }
}

ReportedLengths read_aiperf_lengths(const Value& summary) {
  ReportedLengths lengths{.mean = summary.at("avg").as_number(0, most_reported)};
  const auto least = reported_number(summary, "min");
  const auto most = reported_number(summary, "max");
  if (least && most) lengths.spread = {*least, *most, reported_number(summary, "std").value_or(0)};
  return lengths;
}

void read_aiperf_load(const Value& load, BenchmarkResult& result) {
  result.concurrency = reported_number(load, "concurrency");
  result.rate = reported_number(load, "request_rate");
  result.load_known = result.concurrency || result.rate;
  const bool even = reported_text(load, "request_rate_mode") == "constant" ||
                    reported_text(load, "arrival_pattern") == "constant";
  result.burstiness = even ? even_gaps : reported_number(load, "arrival_smoothness").value_or(1);
}

BenchmarkResult read_aiperf_result(const Value& record, const Value& metrics) {
  BenchmarkResult result{.place = record.place(), .client = "aiperf", .load_known = false};
  if (const Value* load = record.find_path("input_config.loadgen")) read_aiperf_load(*load, result);
  const Value* names = record.find_path("input_config.endpoint.model_names");
  if (names != nullptr && !names->items().empty())
    result.served_model = names->items()[0].as_text();
  result.completed = metrics.at("request_count").at("avg").as_number(0, most_reported);
  result.failed = reported_number(metrics, "error_request_count.avg").value_or(0);
  result.input = read_aiperf_lengths(metrics.at("input_sequence_length"));
  // Unlike output_token_count, this includes reasoning tokens, which take as long as any.
  result.output = read_aiperf_lengths(metrics.at("output_sequence_length"));
  read_aiperf_latencies(metrics, result.measured);
  result.measured.set("duration_s", reported_number(metrics, "benchmark_duration.avg"))
      .set("output_tokens_per_s", reported_number(metrics, "output_token_throughput.avg"));
  return result;
}

BenchmarkResult read_benchmark_result(const Value& record) {
  if (record.find("completed") != nullptr) return read_client_result(record);
  if (record.find("request_latency") != nullptr) return read_aiperf_result(record, record);
  // AIPerf's first releases nest the metrics.
  if (record.find_path("records.request_latency") != nullptr)
    return read_aiperf_result(record, record.at("records"));
  if (record.find_path("metadata.request_start_ns") != nullptr) {
    record.fail(
        "these are AIPerf's records of single requests; give the profile_export_aiperf.json that "
        "it wrote beside them");
  }
  record.fail(
      "is not a result of `vllm bench serve`, SGLang's bench_serving or AIPerf: it has neither "
      "`completed` nor `request_latency`");
}

}  // namespace

bool is_benchmark_file(const std::string& path) {
  std::string opening;
  LineReader reader(path);
  for (std::string_view line; opening.size() < 3 && reader.next(line);) {
    if (is_remark(trim(line))) continue;
    for (const char letter : line) {
      if (opening.size() < 3 && letter != ' ' && letter != '\t') opening += letter;
    }
  }
  // A bracket alone proves nothing: MPI opens the lines of a log with one.
  return opening.starts_with("{\"") || opening == "[{\"";
}

std::vector<BenchmarkResult> read_benchmark_results(const std::string& path) {
  constexpr std::size_t most_bytes = 2'000'000'000;
  const std::string text = read_text(path, most_bytes);
  std::vector<BenchmarkResult> results;
  Place place{path, 1};
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.front() == '{') {
      const std::string object = take_object(rest);
      Value record = parse_json(object, path, place.line);
      record.set_place(place);
      results.push_back(read_benchmark_result(record));
      place.line += static_cast<int>(std::ranges::count(object, '\n'));
    } else if (std::string_view("[], \t\n").find(rest.front()) != std::string_view::npos) {
      if (take_token(rest) == "\n") ++place.line;
    } else {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      if (!is_remark(line))
        throw InputError(place, "expected a result in braces, but found " + in_quotes(line));
      rest.remove_prefix(line.size());
    }
  }
  return results;
}

}  // namespace rackcast
