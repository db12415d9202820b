#include "sim/workload/trace_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/io/files.hpp"
#include "sim/workload/traces/time/timestamp.hpp"
#include "sim/workload/workload_settings.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 7> time_unit_names{"ns", "us", "ms", "s", "min", "h", "d"};
constexpr std::array<std::int64_t, 7> time_unit_sizes{1,         1'000,   1'000'000, second_ns,
                                                      minute_ns, hour_ns, day_ns};

std::string read_trace_path(const Value& trace) {
  std::string path = path_beside(trace.place().file, trace.as_text());
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (is_file(path) || is_folder(path)) return path;
  trace.fail(
      fmt::format("there is no file '{}'; a path is relative to the file that names it", path));
}

/// Absolute, because the description may be saved in another folder.
Value describe_trace_path(const std::string& path) {
  return std::filesystem::absolute(path).string();
}

std::string read_time_zone(const Value& zone) {
  if (!traces::zone_offset_ns(zone.as_text()))
    zone.fail("expected an offset such as '+01:00', or UTC");
  return zone.as_text();
}

setting::Type<std::int64_t> tick_type() {
  const auto time = exact_time({}, seconds(31 * 86400.0));
  return {[=](const Value& tick) { return std::llround(time.read(tick).value * 1e9); },
          [=](std::int64_t ns) { return time.write(seconds(static_cast<double>(ns) / 1e9)); },
          schema::any_of({time.schema, Value::map({{"const", 0}})})};
}

Settings<TraceOptions> column_settings() {
  Settings<TraceOptions> table;
  for (std::size_t index = 0; index < trace_column_keys.size(); ++index) {
    table.add({trace_column_keys[index],
               [=](auto& options) -> auto& { return options.columns[index]; }, setting::text(),
               "The column's name", setting::omit_default});
  }
  return table;
}

}  // namespace

std::int64_t time_unit_ns(std::string_view unit) {
  const auto* found = std::ranges::find(time_unit_names, unit);
  return found == time_unit_names.end() ? 0 : time_unit_sizes.at(found - time_unit_names.begin());
}

const Settings<TraceOptions>& trace_settings() {
  using namespace setting;
  using Options = TraceOptions;
  static const Settings<Options> table{
      {"trace", &Options::path,
       Type<std::string>{read_trace_path, describe_trace_path, text().schema},
       "A log to replay, or a folder of them", required},
      {"columns", column_settings(),
       "Names a trace's columns. `requests` counts those that a row sums, or is none; `end_time` "
       "ends a row's span",
       omit_default},
      {"time_unit", &Options::time_unit, one_of({time_unit_names.begin(), time_unit_names.end()}),
       "Of a trace's times", omit_default},
      {"time_tick", &Options::tick_ns, tick_type(),
       "Over which a trace's requests of one time are spread; 0 keeps them together"},
      {"time_zone", &Options::time_zone,
       Type<std::string>{read_time_zone, text().write, text().schema},
       "Of a trace's times that name none, such as +01:00", omit_default},
      {"date_order", &Options::date_order, choice<DateOrder>({"day_first", "month_first"}),
       "Of a trace's dates"},
      {"block_tokens", &Options::block_tokens, whole(1, largest_trace_block),
       "Tokens for each of a trace's hash ids", omit_default},
      {"input_includes_cached", &Options::input_includes_cached, flag(),
       "Whether a trace's input count includes its cached tokens"},
      {"uncounted_rows", &Options::uncounted_rows, choice<UncountedRows>({"skip", "fill"}),
       "What becomes of a trace's requests without token counts"},
      {"conversations", &Options::conversations, flag(),
       "Whether a session's turns repeat its prompt and wait for its replies"}};
  return table;
}

}  // namespace rackcast
