#include "sim/workload/trace_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/random.hpp"
#include "base/text.hpp"
#include "sim/workload/lengths.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_trace_classes = 256;

std::unique_ptr<TraceRecords> open_records(const TraceOptions& options) {
  LineReader lines(options.path);
  const auto open = starts_as_json(lines.peek()) ? json_records : csv_records;
  return open(std::move(lines), options);
}

std::uint64_t hash_of_label(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char c : text) hash = mix_bits(hash ^ static_cast<unsigned char>(c));
  return hash;
}

bool parts_ids(char c) {
  return c == ',' || c <= ' ' || c == '[' || c == ']' || c == '"' || c == ';' || c == '|';
}

/// Ids are whole numbers or any other words, as a JSON list or parted by blanks.
void read_hashes(std::string_view cell, BlockHashes& hashes) {
  hashes.clear();
  if (is_missing_value(cell)) return;
  const char* const last = cell.data() + cell.size();
  for (const char* at = cell.data(); (at = std::find_if_not(at, last, parts_ids)) != last;) {
    std::uint64_t id = 0;
    auto [end, error] = std::from_chars(at, last, id);
    if (error != std::errc() || (end != last && !parts_ids(*end))) {
      end = std::find_if(at, last, parts_ids);
      id = hash_of_label({at, end});
    }
    hashes.push_back(id);
    at = end;
  }
}

}  // namespace

TraceReader::TraceReader(TraceOptions options)
    : options_(std::move(options)), records_(open_records(options_)), clock_(options_) {
  if (!records_->all_names.empty()) require_columns();
}

Place TraceReader::place_of(TraceField field) const {
  return {options_.path, records_->line, records_->names.of(field)};
}

std::optional<std::int32_t> TraceReader::tokens(TraceField field) const {
  const std::string_view cell = records_->cells.of(field);
  if (cell.empty()) return std::nullopt;
  const LocalNumber count(cell, records_->decimal_mark, true);
  if (count.within(0, most_request_tokens)) return static_cast<std::int32_t>(count.value());
  if (is_missing_value(cell) || lower_case(cell) == "nan") return std::nullopt;
  count.refuse(place_of(field), 0, most_request_tokens);
}

void TraceReader::read_arrival(TraceRow& row) {
  const bool has_time = !is_missing_value(records_->cells.of(TraceField::arrival));
  timed_ = timed_ || has_time;
  if (!has_time && first_untimed_line_ == 0) first_untimed_line_ = records_->line;
  if (timed_ && first_untimed_line_ > 0) {
    throw InputError({options_.path, first_untimed_line_, records_->names.of(TraceField::arrival)},
                     "this row has no arrival time while others do; fill it in or remove the row");
  }
  if (has_time) row.ns = clock_.read(*records_);
}

void TraceReader::read_labels(TraceRow& row) {
  const std::string_view session = records_->cells.of(TraceField::session);
  if (!is_missing_value(session)) {
    row.session = static_cast<std::int64_t>(hash_of_label(session) >> 1);
  }
  std::string_view name = records_->cells.of(TraceField::group);
  if (name.empty() && class_names_.empty() && records_->names.of(TraceField::group).empty()) return;
  if (name.empty()) name = "other";
  if (class_names_.empty() && rows_ > 1) class_names_.emplace_back("other");
  const auto found = std::ranges::find(class_names_, name);
  row.request_class = static_cast<std::int32_t>(found - class_names_.begin());
  if (found != class_names_.end()) return;
  if (class_names_.size() == most_trace_classes) {
    throw InputError(place_of(TraceField::group),
                     fmt::format("more classes than the limit of {}", most_trace_classes));
  }
  class_names_.emplace_back(name);
}

bool TraceReader::next(TraceRow& row, BlockHashes& hashes) {
  while (records_->next()) {
    const auto input = tokens(TraceField::input);
    const auto output = tokens(TraceField::output);
    if (input.value_or(0) == 0 || output.value_or(0) == 0) {
      LeftOut& left_out = input && output ? zero_tokens_ : missing_tokens_;
      if (left_out.rows++ == 0) left_out.first_line = records_->line;
      continue;
    }
    ++rows_;
    row = {.input_tokens = *input,
           .output_tokens = *output,
           .cached_tokens = std::min(tokens(TraceField::cached).value_or(0), *input - 1)};
    read_arrival(row);
    read_labels(row);
    read_hashes(records_->cells.of(TraceField::hashes), hashes);
    return true;
  }
  return false;
}

void TraceReader::require_columns() const {
  for (std::size_t index = 0; index < trace_field_keys.size(); ++index) {
    const auto field = static_cast<TraceField>(index);
    const std::string& chosen = options_.columns[index];
    const bool needed =
        field == TraceField::input || field == TraceField::output || !chosen.empty();
    if (!needed || !records_->names[index].empty()) continue;
    throw InputError(
        {options_.path, 0, ""},
        fmt::format(
            "no column {} among {}; name the right one with workload.columns.{}",
            chosen.empty() ? fmt::format("for {}", trace_field_keys[index]) : in_quotes(chosen),
            join(records_->all_names, ", "), trace_field_keys[index]));
  }
}

std::vector<std::string> TraceReader::conclude() const {
  require_columns();
  if (rows_ == 0) {
    throw InputError({options_.path, 0, ""}, "holds no request with both input and output tokens");
  }
  std::vector<std::string> warnings;
  const auto report = [&](const LeftOut& left_out, std::string_view why) {
    if (left_out.rows == 0) return;
    warnings.push_back(
        fmt::format("{}: left out {} {} with {} (failed requests), the first on line {}",
                    file_name(options_.path), with_commas(static_cast<double>(left_out.rows)),
                    left_out.rows == 1 ? "row" : "rows", why, left_out.first_line));
  };
  report(zero_tokens_, "zero tokens");
  report(missing_tokens_, "no token count");
  clock_.conclude(warnings);
  return warnings;
}

}  // namespace rackcast
