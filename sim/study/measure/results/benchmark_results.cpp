// Finding the results in a benchmark client's file.
#include <algorithm>
#include <array>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/study/measure/results/benchmark_files.hpp"

namespace rackcast {
namespace {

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

/// Takes the JSON object that opens the text. Lists with a value for every token or a text for
/// every request are left empty but for their line ends: they would pass the limit on a document's
/// size, and none is needed.
std::string take_object(std::string_view& text) {
  constexpr std::array<std::string_view, 5> bulky{
      R"("itls")", R"("generated_texts")", R"("successful")", R"("errored")", R"("incomplete")"};
  std::string object;
  std::string_view key;
  int skipped_from = 0;  // The depth inside the list that is being left empty.
  for (int depth = 0; !text.empty() && (depth > 0 || object.empty());) {
    const std::string_view token = take_token(text);
    if ((token == "}" || token == "]") && --depth < skipped_from) skipped_from = 0;
    if (skipped_from == 0 || token == "\n") object += token;
    if (token == "{" || token == "[") ++depth;
    if (skipped_from > 0) continue;
    if (token == "[" && std::ranges::count(bulky, key) > 0) skipped_from = depth;
    if (token.starts_with('"')) key = token;
  }
  return object;
}

std::vector<BenchmarkResult> results_in(const Value& record) {
  if (record.find("completed") != nullptr) return {read_bench_serve(record)};
  if (record.find("request_latency") != nullptr) return {read_aiperf(record, record)};
  // AIPerf's first releases nest the metrics.
  if (record.find_path("records.request_latency") != nullptr)
    return {read_aiperf(record, record.at("records"))};
  if (record.find("benchmarks") != nullptr) return read_guidellm(record);
  if (record.find("load_summary") != nullptr) return {read_inference_perf(record)};
  if (record.find_path("metadata.request_start_ns") != nullptr) {
    record.fail(
        "these are AIPerf's records of single requests; give the profile_export_aiperf.json that "
        "it wrote beside them");
  }
  record.fail(
      "is not a result of `vllm bench serve`, SGLang's client, AIPerf, GuideLLM or inference-perf: "
      "it has none of `completed`, `request_latency`, `benchmarks` and `load_summary`");
}

bool opens_as_json(const std::string& path) {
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

}  // namespace

bool is_benchmark_file(const std::string& path) {
  if (opens_as_json(path)) return true;
  // A client's progress bars may fill many lines before its summary, but not this many.
  constexpr int most_lines = 200'000;
  LineReader reader(path);
  std::string_view line;
  for (int number = 0; number < most_lines && reader.next(line); ++number) {
    if (is_summary_title(line)) return true;
  }
  return false;
}

std::vector<BenchmarkResult> read_benchmark_results(const std::string& path) {
  if (!opens_as_json(path)) return read_printed_summaries(path);
  constexpr std::size_t most_bytes = 2'000'000'000;
  const std::string text = read_text(path, most_bytes);
  std::vector<BenchmarkResult> results;
  Place place{path, 1};
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.front() == '{') {
      const std::string object = take_object(rest);
      Value record = parse_json(object, path, place.line);
      record.set_place(place);
      std::ranges::move(results_in(record), std::back_inserter(results));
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
