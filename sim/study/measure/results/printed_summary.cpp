// The summary that `vllm bench serve` and SGLang's client print, read as the file that they save.
#include <re2/re2.h>

#include <array>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/study/measure/results/clients.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 17> saved_keys{{
    {"backend", "backend"},
    {"traffic request rate", "request_rate"},
    {"request rate configured (rps)", "request_rate"},
    {"burstiness factor", "burstiness"},
    {"maximum request concurrency", "max_concurrency"},
    {"max request concurrency", "max_concurrency"},
    {"successful requests", "completed"},
    {"failed requests", "failed"},
    {"benchmark duration (s)", "duration"},
    {"total input tokens", "total_input_tokens"},
    {"total generated tokens", "total_output_tokens"},
    {"total generated tokens (retokenized)", "total_output_tokens_retokenized"},
    {"output token throughput (tok/s)", "output_throughput"},
    {"accept length", "accept_length"},
    {"acceptance length", "spec_decode_acceptance_length"},
    {"drafts", "spec_decode_num_drafts"},
    {"draft tokens", "spec_decode_draft_tokens"},
}};

/// "Mean E2E Latency (ms)" is saved as mean_e2e_latency_ms. Empty for a line that is not needed.
std::string saved_key(const std::string& label) {
  for (const auto& [printed, saved] : saved_keys) {
    if (label == printed) return std::string(saved);
  }
  return label.ends_with(" (ms)") ? replace_all(replace_all(label, "(ms)", "ms"), " ", "_") : "";
}

/// The load is printed before the run too, with these keys; then they belong to the next summary.
bool opens_a_run(std::string_view key) {
  return key == "request_rate" || key == "burstiness" || key == "max_concurrency";
}

/// A summary that was pasted from a page may have no-break spaces.
std::string with_plain_spaces(std::string_view line) { return replace_all(line, "\u00A0", " "); }

}  // namespace

bool is_summary_title(std::string_view line) {
  return line.find("==") != std::string_view::npos &&
         with_plain_spaces(line).find("Serving Benchmark Result") != std::string::npos;
}

std::vector<BenchmarkResult> read_printed_summaries(const std::string& path) {
  // A launcher or a container may put its own words before each line.
  static const RE2 figure(R"(([A-Za-z][A-Za-z0-9 ()/]*):\s+(not set|[^\s:]+)(?: \([^:]*\))?\s*$)");
  std::vector<BenchmarkResult> results;
  Value record = Value::map();
  bool inside = false;
  const auto close = [&] {
    if (!inside) return;
    // The clients leave the rate out where it has no limit.
    if (record.find("request_rate") == nullptr) record.set("request_rate", "inf");
    results.push_back(read_bench_serve(record));
    record = Value::map();
    inside = false;
  };
  LineReader reader(path);
  int number = 0;
  for (std::string_view written; reader.next(written);) {
    const std::string line = with_plain_spaces(written);
    const Place place{path, ++number};
    std::string label;
    std::string word;
    if (is_summary_title(line)) {
      close();
      record.set_place(place);
      inside = true;
    } else if (line.find("==========") != std::string_view::npos) {
      close();
    } else if (RE2::PartialMatch(line, figure, &label, &word)) {
      const std::string key = saved_key(lower_case(trim(label)));
      if (key.empty() || word == "None" || word == "not set" || !(inside || opens_a_run(key)))
        continue;
      const auto figure_value = parse_number(word);
      Value value = figure_value && word != "inf" ? Value(*figure_value) : Value(word);
      value.set_place(place);
      record.set(key, value);
    }
  }
  close();
  return results;
}

}  // namespace rackcast
