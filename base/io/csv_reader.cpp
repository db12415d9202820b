#include "base/io/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t sample_lines = 200;
constexpr std::size_t sample_bytes = 4'000'000;
constexpr std::size_t most_columns = 4096;
constexpr std::size_t most_record_bytes = 16'000'000;

using Cells = std::vector<std::string_view>;

/// Moves `at` past the quoted text that starts there. False where the quote never closes.
bool take_quoted(std::string_view record, std::size_t& at, std::string& out) {
  for (++at; at < record.size(); ++at) {
    if (record[at] == '"' && (++at == record.size() || record[at] != '"')) return true;
    out += record[at];
  }
  return false;
}

/// False where a quote is still open at the record's end. `storage` backs cells that had quotes.
bool split_record(std::string_view record, char delimiter, Cells& cells, std::string& storage) {
  cells.clear();
  storage.clear();
  for (std::size_t at = 0; at <= record.size() && cells.size() <= most_columns; ++at) {
    while (at < record.size() && record[at] == ' ') ++at;
    const bool quoted = at < record.size() && record[at] == '"';
    const std::size_t first = storage.size();
    if (quoted) {
      storage.reserve(record.size());  // Earlier cells point into it, so it must never move.
      if (!take_quoted(record, at, storage)) return false;
    }
    const std::size_t end = std::min(record.find(delimiter, at), record.size());
    const std::string_view rest = record.substr(at, end - at);
    if (quoted) storage += rest;
    cells.push_back(trim(quoted ? std::string_view(storage).substr(first) : rest));
    at = end;
  }
  return true;
}

bool is_comment(std::string_view line) {
  return trim(line).starts_with('#') || is_code_fence(line);
}

bool is_numeric_cell(std::string_view cell) {
  return LocalNumber(cell, DecimalMark::point, false).within(-1e308, 1e308);
}

/// The header has the most expected names, then no numbers, then more cells than a title.
struct HeaderScore {
  enum class Content : std::uint8_t { blank, comment, numbers, words };

  std::ptrdiff_t expected_names = 0;
  Content content = Content::blank;
  std::ptrdiff_t words = 0;

  bool is_blank() const { return content == Content::blank; }
  bool has_numbers() const { return content == Content::numbers; }
  auto operator<=>(const HeaderScore&) const = default;
};

std::ptrdiff_t count_expected(const Cells& cells, std::span<const std::string> expected) {
  return std::ranges::count_if(cells, [&](std::string_view cell) {
    constexpr std::size_t longest_name = 100;
    if (expected.empty() || cell.size() > longest_name ||
        cell.find_first_not_of("0123456789.:- ") == std::string_view::npos)
      return false;
    return std::ranges::find(expected, folded_name(cell)) != expected.end();
  });
}

HeaderScore header_score(std::string_view line, const Cells& cells,
                         std::span<const std::string> expected) {
  using Content = HeaderScore::Content;
  const auto filled = std::ssize(cells) - std::ranges::count(cells, std::string_view());
  if (filled == 0) return {};
  const auto known = count_expected(cells, expected);
  if (is_comment(line)) return {known, Content::comment};
  if (std::ranges::any_of(cells, is_numeric_cell)) return {known, Content::numbers};
  return {known, Content::words, filled};
}

/// A row of the file's first lines. One with a line break in a quoted cell takes several.
struct SampleRow {
  std::string text;
  int lines = 1;
  bool is_whole = true;  ///< The sample may end within a cell.
};

std::vector<SampleRow> rows_of(std::span<const std::string> sample, char delimiter) {
  std::vector<SampleRow> rows;
  Cells cells;
  std::string storage;
  for (const std::string& line : sample) {
    if (rows.empty() || rows.back().is_whole) {
      rows.push_back({line, 1, split_record(line, delimiter, cells, storage)});
    } else {
      rows.back().text.append("\n").append(line);
      ++rows.back().lines;
      rows.back().is_whole = std::ranges::count(line, '"') % 2 == 1;
    }
  }
  return rows;
}

/// The delimiter that shows the most expected names, then gives the most lines one width. Data with
/// decimal commas can be regular under a comma too, but its header is not; a tie goes to the rarer
/// sign.
char find_delimiter(std::span<const std::string> sample, std::span<const std::string> expected) {
  if (!sample.empty() && sample[0].size() > 4 && lower_case(sample[0]).starts_with("sep=")) {
    return sample[0][4];
  }
  char best = ',';
  std::pair<std::ptrdiff_t, int> best_score;
  Cells cells;
  std::string storage;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    std::map<std::size_t, int> lines_by_width;
    std::pair<std::ptrdiff_t, int> score;
    std::size_t width = 0;
    for (const SampleRow& row : rows_of(sample, delimiter)) {
      if (is_comment(row.text)) continue;
      split_record(trim(row.text), delimiter, cells, storage);
      if (row.is_whole) width = cells.size();
      if (width < 2) continue;
      score.first = std::max(score.first, count_expected(cells, expected));
      score.second = std::max(score.second, lines_by_width[width] += row.lines);
    }
    if (score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

}  // namespace

CsvReader::CsvReader(const std::string& path, std::span<const std::string> expected)
    : CsvReader(LineReader(path), path, expected) {}

CsvReader::CsvReader(LineReader lines, std::string path, std::span<const std::string> expected)
    : path_(std::move(path)), lines_(std::move(lines)) {
  std::size_t bytes = 0;
  std::size_t filled_lines = 0;
  for (std::string_view line;
       filled_lines < sample_lines && bytes < sample_bytes && lines_.next(line);) {
    sample_.emplace_back(line);
    bytes += line.size() + sizeof(std::string);
    if (!line.empty()) ++filled_lines;
  }
  delimiter_ = find_delimiter(sample_, expected);
  find_header(expected);
  find_decimal_mark();
}

void CsvReader::find_header(std::span<const std::string> expected) {
  std::vector<HeaderScore> scores;
  for (const SampleRow& row : rows_of(sample_, delimiter_)) {
    split_record(row.text, delimiter_, cells_, unquoted_);
    scores.push_back(header_score(row.text, cells_, expected));
    scores.resize(scores.size() + row.lines - 1);
  }
  const auto first_best = std::ranges::max_element(scores);
  if (first_best == scores.end() || first_best->is_blank()) {
    throw InputError({path_, 0, ""}, "the file is empty; expected a header row and data");
  }
  // A title may be as wide as the header; then a blank row parts them, and numbers follow.
  const auto data = std::find_if(first_best, scores.end(), std::mem_fn(&HeaderScore::has_numbers));
  const bool titled = data != scores.end() && data - first_best > 2 && data[-1] == *first_best &&
                      data[-2].is_blank();
  lines_taken_ = static_cast<int>((titled ? data - 1 : first_best) - scores.begin());
  next_record();
  header_line_ = row_line_;
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  columns_.assign(cells_.begin(), cells_.end());
}

void CsvReader::find_decimal_mark() {
  // Above 0 these speak for a point, and below 0 for a comma.
  int proof = 0;
  int hints = 0;
  struct Column {
    int whole_numbers = 0;
    int if_grouped = 0;
  };
  std::vector<Column> evidence(columns_.size());
  const auto data = std::span(sample_).subspan(std::min<std::size_t>(lines_taken_, sample_.size()));
  for (const SampleRow& row : rows_of(data, delimiter_)) {
    split_record(row.text, delimiter_, cells_, unquoted_);
    for (std::size_t column = 0; column < std::min(cells_.size(), columns_.size()); ++column) {
      const std::string_view cell = cells_[column];
      if (const DecimalMark mark = decimal_mark_of(cell); mark != DecimalMark::unknown) {
        proof += mark == DecimalMark::point ? 1 : -1;
      } else if (cell != "0" && is_numeric_cell(cell)) {
        const std::size_t sign = cell.find_first_of(".,");
        if (sign == std::string_view::npos) ++evidence[column].whole_numbers;
        if (sign != std::string_view::npos)
          evidence[column].if_grouped += cell[sign] == ',' ? 1 : -1;
      }
    }
  }
  // Among several whole numbers, and with no cell of one or two decimals, 1.087 is whole too.
  for (const Column& column : evidence) hints += column.whole_numbers >= 3 ? column.if_grouped : 0;
  const int verdict = proof != 0 || delimiter_ == ',' ? proof : hints;
  if (verdict < 0) mark_ = DecimalMark::comma;
  if (verdict == 0 && delimiter_ != ',') mark_ = DecimalMark::unknown;
}

bool CsvReader::next_line(std::string_view& line) {
  if (lines_taken_ < std::ssize(sample_)) {
    line = sample_[lines_taken_];
  } else if (!lines_.next(line)) {
    return false;
  }
  ++lines_taken_;
  return true;
}

bool CsvReader::next_record() {
  std::string_view line;
  if (!next_line(line)) return false;
  row_line_ = lines_taken_;
  if (!split_record(line, delimiter_, cells_, unquoted_)) {
    record_ = line;
    auto quotes = std::ranges::count(line, '"') | 1;
    while (quotes % 2 == 1 && record_.size() < most_record_bytes && next_line(line)) {
      record_.append("\n").append(line);
      quotes += std::ranges::count(line, '"');
    }
    if (!split_record(record_, delimiter_, cells_, unquoted_)) {
      throw InputError({path_, row_line_, ""}, "a quote opens here and never closes");
    }
  }
  if (cells_.size() > most_columns) {
    throw InputError({path_, row_line_, ""},
                     fmt::format("more columns than the limit of {}", most_columns));
  }
  return true;
}

bool CsvReader::next() {
  while (next_record()) {
    const bool has_each_cell = cells_.size() == columns_.size();
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
    const std::size_t filled = cells_.size();
    // A prompt may start with '#' too.
    const bool is_row = filled == columns_.size() || (has_each_cell && filled > 1);
    if (filled == 0 || (is_comment(cells_[0]) && !is_row)) continue;
    if (std::ranges::equal(cells_, columns_)) continue;
    if (filled > columns_.size()) {
      throw InputError(
          {path_, row_line_, ""},
          fmt::format("{} cells, but the header on line {} names {} columns; put quotes "
                      "around cells that hold a '{}'",
                      filled, header_line_, columns_.size(), delimiter_));
    }
    cells_.resize(columns_.size());
    return true;
  }
  return false;
}

}  // namespace rackcast
