#include "comm/logs/nccl_log_runs.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "comm/logs/nccl_log.hpp"
#include "topologies/dumps/pasted_text.hpp"

namespace rackcast {
namespace {

using Words = std::span<const std::string_view>;

/// time, algbw, busbw and the count of wrong results: out of place, and then in place.
constexpr std::size_t result_cells = 4;

/// What a table's header says of its rows.
struct RowLayout {
  std::optional<bool> has_root;
  std::size_t in_place = result_cells;  ///< Where those results start.
};

/// A launcher tags each piece that a rank writes, and a row is written in three.
std::string untagged(std::string_view line) {
  static const RE2 tag(R"(\[[^\]\s]*\]<std(?:out|err)>:?|\[\d+\])");
  std::string plain = unpasted(line);
  if (plain.find("Rank") == std::string::npos) RE2::GlobalReplace(&plain, tag, " ");
  return plain;
}

bool has_word(Words words, std::string_view word) { return std::ranges::count(words, word) > 0; }

bool is_column_header(Words words) {
  return has_word(words, "size") && has_word(words, "count") && has_word(words, "busbw");
}

/// The word after `label`, or nothing.
std::string_view word_after(Words words, std::string_view label) {
  const auto found = std::ranges::find(words, label);
  return words.end() - found < 2 ? "" : found[1];
}

std::optional<int> small_number(std::string_view word) {
  const std::optional<double> number = parse_number(word);
  if (!number || *number < 0 || *number > 1e8) return std::nullopt;
  return static_cast<int>(*number);
}

/// A row opens with "size count type". Returns it with the words that follow the type.
std::optional<std::pair<LogRow, Words>> row_opening(Words words) {
  for (std::size_t at = 2; at < words.size(); ++at) {
    if (!shards_of(0, 0, words[at])) continue;
    // A launcher's tag may touch the size: "0:17179869184".
    const auto size = parse_number(words[at - 2].substr(words[at - 2].find_last_of(":]") + 1));
    const auto count = parse_number(words[at - 1]);
    if (!size || !count || *size < 0) continue;
    const double shards = *shards_of(*size, *count, words[at]);
    return std::pair(LogRow{.size = *size, .shards = shards}, words.subspan(at + 1));
  }
  return std::nullopt;
}

bool read_results(Words cells, const RowLayout& layout, LogRow& row) {
  if (!cells.empty() && !parse_number(cells[0])) {
    row.reduction = cells[0];
    cells = cells.subspan(1);
  }
  if (!cells.empty() && layout.has_root.value_or(cells.size() > 2 * result_cells)) {
    row.rooted = cells[0] != "-1";
    cells = cells.subspan(1);
  }
  if (cells.size() < result_cells) return false;
  const auto time = parse_number(cells[0]);
  const auto algorithm = parse_number(cells[1]);
  const auto bus = parse_number(cells[2]);
  if (!time || !algorithm || !bus) return false;
  row.time_us = *time;
  row.algorithm_bandwidth = *algorithm;
  row.bus_bandwidth = *bus;
  row.checked = parse_number(cells[3]).has_value();
  const std::size_t last = layout.in_place + result_cells - 1;
  const std::string_view in_place = cells.size() > last ? cells[last] : cells[3];
  // The old layout prints a rounding error here, which is far under 1.
  row.wrong =
      std::floor(std::max(parse_number(cells[3]).value_or(0), parse_number(in_place).value_or(0)));
  row.checked_in_place = in_place != "N/A";
  return true;
}

/// "Rank 3 Group 0 Pid 17 on node001 device 3 [0x07] NVIDIA A100-SXM4-40GB"
void read_rank(Words words, LogRun& run) {
  const std::optional<int> rank = small_number(word_after(words, "Rank"));
  if (!rank) return;
  run.ranks[*rank] = {small_number(word_after(words, "Group")).value_or(0),
                      std::string(word_after(words, "on")),
                      small_number(word_after(words, "device")).value_or(0)};
  const auto after_device = std::ranges::find(words, "device");
  if (words.end() - after_device < 4) return;
  run.device = join(std::vector<std::string>(after_device + 3, words.end()), " ");
}

RowLayout layout_of(Words header) {
  const auto first = std::ranges::find(header, "busbw");
  const auto second = std::find(first + 1, header.end(), "busbw");
  return {has_word(header, "root"),
          second == header.end() ? result_cells : static_cast<std::size_t>(second - first)};
}

}  // namespace

std::optional<double> shards_of(double size, double count, std::string_view type) {
  static const std::map<std::string_view, int> element_sizes{
      {"int8", 1},     {"uint8", 1}, {"f8e4m3", 1},   {"f8e5m2", 1}, {"fp8_e4m3", 1},
      {"fp8_e5m2", 1}, {"half", 2},  {"bfloat16", 2}, {"int32", 4},  {"uint32", 4},
      {"float", 4},    {"int64", 8}, {"uint64", 8},   {"double", 8}};
  const auto found = element_sizes.find(type);
  if (found == element_sizes.end()) return std::nullopt;
  return count > 0 ? size / (count * found->second) : 1;
}

bool is_nccl_log(const std::string& path) {
  if (is_nccl_json(path)) return true;
  LineReader reader(path);
  for (std::string_view line; reader.next(line);) {
    if (line.find_first_of(" \t\xa0") == std::string_view::npos) continue;
    const std::string plain = untagged(line);
    const std::vector<std::string_view> words = split_words(plain);
    auto opening = row_opening(words);
    if (is_column_header(words) || (opening && read_results(opening->second, {}, opening->first))) {
      return true;
    }
  }
  return false;
}

std::vector<LogRun> read_log_runs(const std::string& path, std::vector<std::string>& warnings) {
  std::vector<LogRun> runs(1);
  const auto heading = [&]() -> LogRun& {
    return runs.back().rows.empty() ? runs.back() : runs.emplace_back();
  };
  RowLayout layout;
  std::vector<int> broken;
  LineReader reader(path);
  for (std::string_view line; reader.next(line);) {
    const std::string plain = untagged(line);
    const std::vector<std::string_view> words = split_words(plain);
    if (has_word(words, "Collective") && has_word(words, "starting:")) {
      heading() = {.name = std::string(word_after(words, "starting:"))};
    } else if (has_word(words, "Collective") && has_word(words, "concluded:")) {
      runs.back().name = word_after(words, "concluded:");
    } else if (has_word(words, "nThread")) {  // A run that died before its table leaves ranks.
      LogRun& run = heading();
      run = {.name = run.name};
    } else if (has_word(words, "Rank") && has_word(words, "Pid")) {
      read_rank(words, heading());
    } else if (is_column_header(words)) {
      heading().has_reduction_column = has_word(words, "redop");
      runs.back().has_cpu_times = has_word(words, "cputime");
      layout = layout_of(words);
    } else if (has_word(words, "bounds") && has_word(words, "FAILED")) {
      runs.back().failed = true;
    } else if (auto opening = row_opening(words)) {
      auto& [row, cells] = *opening;
      row.line = reader.line_number();
      if (!read_results(cells, layout, row)) {
        broken.push_back(row.line);
      } else if (row.size > 0 && row.time_us > 0) {
        runs.back().rows.push_back(row);
      }
    }
  }
  if (!broken.empty()) {
    warnings.push_back(
        fmt::format("{}:{}: {} row(s) are cut short or broken by other output, and are left out",
                    path, broken.front(), broken.size()));
  }
  std::erase_if(runs, [](const LogRun& run) { return run.rows.empty(); });
  return runs;
}

}  // namespace rackcast
