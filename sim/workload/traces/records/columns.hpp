// What a log's columns mean: the names that each field goes by, and what each name implies.
#pragma once

#include <algorithm>
#include <vector>

#include "sim/workload/trace_options.hpp"

namespace rackcast::traces {

/// Those up to `end` are the `trace_column_keys`.
enum class Field : std::uint8_t {
  arrival,
  input,
  output,
  cached,
  cache_write,
  hashes,
  session,
  group,
  requests,
  end,
  short_cache_write,
  long_cache_write,
  reasoning,
  total,
  block_size,
  status,
  route,
  method,
  response_cached,
  kind,
  operation,
  model,
  reply_time,
  pause,
  turn,
  sub_agent,
  message_id,
  span_id,
  parent_span,
};
inline constexpr std::size_t field_count = static_cast<std::size_t>(Field::parent_span) + 1;

enum class Trait : std::uint8_t {
  none,
  chosen,  ///< Named by the user, so never doubted.
  surely_a_time,
  maybe_duration,   ///< `time`: a time unless its values say otherwise.
  mostly_duration,  ///< `request_time`: a time only where it holds dates or Unix times.
  bucket_start,
  needs_unit,      ///< `latency`: read only with a unit in its name.
  maybe_text,      ///< `input`: a count only where it holds a number.
  whole_prompt,    ///< An input count that includes the cached tokens.
  uncached,        ///< One that does not.
  within_input,    ///< A cache count that is a part of the input count.
  beside_input,    ///< One that adds to it.
  beside_output,   ///< Reasoning that adds to the output count.
  maybe_requests,  ///< `count`: of requests whose tokens are summed, or of something else.
};

struct Column {
  std::string name;
  Field field = Field::arrival;
  Trait trait = Trait::none;
  int rank = 0;              ///< Of several columns for one field, the lowest is taken.
  std::string_view alias;    ///< The folded name that it matched, unless it was chosen.
  std::int64_t unit_ns = 0;  ///< Where the name of a time has one.
  bool only_at_top = false;  ///< The alias means something else as a nested key.
};

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// `name` has dots between nested keys.
std::optional<Column> match_column(std::string_view name, const TraceOptions& options);
/// Whether a nested key holds no request's own figures: prices, limits, running totals, contents.
bool is_foreign_key(std::string_view key);
/// The folded names that mark a header row.
std::vector<std::string> known_column_names(const TraceOptions& options);

}  // namespace rackcast::traces
