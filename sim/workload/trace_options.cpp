#include "sim/workload/trace_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/io/files.hpp"
#include "sim/workload/traces/records/block_size.hpp"
#include "sim/workload/traces/time/timestamp.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 7> time_unit_names{"ns", "us", "ms", "s", "min", "h", "d"};
constexpr std::array<std::int64_t, 7> time_unit_sizes{
    1, 1'000, 1'000'000, 1'000'000'000, 60'000'000'000, 3'600'000'000'000, 86'400'000'000'000};
constexpr std::array<std::string_view, 2> date_order_names{"day_first", "month_first"};
constexpr std::array<std::string_view, 2> uncounted_names{"skip", "fill"};

}  // namespace

std::int64_t time_unit_ns(std::string_view unit) {
  const auto* found = std::ranges::find(time_unit_names, unit);
  return found == time_unit_names.end() ? 0 : time_unit_sizes.at(found - time_unit_names.begin());
}

TraceOptions read_trace_options(const Value& workload) {
  const Value& trace = workload.at("trace");
  TraceOptions options{.path = path_beside(trace.place().file, trace.as_text())};
  while (options.path.size() > 1 && options.path.ends_with('/')) options.path.pop_back();
  if (!is_file(options.path) && !is_folder(options.path)) {
    trace.fail(fmt::format("there is no file '{}'; a path is relative to the file that names it",
                           options.path));
  }
  if (const Value* columns = workload.find("columns")) {
    columns->allow_keys(trace_column_keys);
    for (std::size_t index = 0; index < trace_column_keys.size(); ++index) {
      if (const Value* name = columns->find(trace_column_keys[index]))
        options.columns[index] = name->as_text();
    }
  }
  if (const Value* unit = workload.find("time_unit"))
    options.time_unit = time_unit_names.at(unit->as_choice(time_unit_names));
  if (const Value* tick = workload.find("time_tick")) {
    if (tick->as_duration() > seconds(31 * 86400.0)) tick->fail("expected at most 31 days");
    options.tick_ns = std::llround(tick->as_duration().value * 1e9);
  }
  if (const Value* zone = workload.find("time_zone")) {
    options.time_zone = zone->as_text();
    if (!traces::zone_offset_ns(options.time_zone))
      zone->fail("expected an offset such as '+01:00', or UTC");
  }
  if (const Value* order = workload.find("date_order"))
    options.date_order = static_cast<DateOrder>(order->as_choice(date_order_names));
  if (const Value* block = workload.find("block_tokens"))
    options.block_tokens = block->as_int(1, traces::largest_block);
  if (const Value* includes = workload.find("input_includes_cached"))
    options.input_includes_cached = includes->as_bool();
  if (const Value* rule = workload.find("uncounted_rows"))
    options.uncounted_rows = static_cast<UncountedRows>(rule->as_choice(uncounted_names));
  return options;
}

void describe_trace_options(const TraceOptions& options, Value& workload) {
  // Absolute, because the description may be saved in another folder.
  workload.set("trace", std::filesystem::absolute(options.path).string());
  Value columns;
  for (std::size_t index = 0; index < trace_column_keys.size(); ++index) {
    if (!options.columns[index].empty())
      columns.set(trace_column_keys[index], options.columns[index]);
  }
  if (columns.is_map()) workload.set("columns", columns);
  if (!options.time_unit.empty()) workload.set("time_unit", options.time_unit);
  if (options.tick_ns)
    workload.set("time_tick", fmt::format("{} s", static_cast<double>(*options.tick_ns) / 1e9));
  if (!options.time_zone.empty()) workload.set("time_zone", options.time_zone);
  if (options.date_order)
    workload.set("date_order", date_order_names.at(static_cast<std::size_t>(*options.date_order)));
  if (options.block_tokens > 0) workload.set("block_tokens", options.block_tokens);
  if (options.input_includes_cached)
    workload.set("input_includes_cached", options.input_includes_cached);
  if (options.uncounted_rows)
    workload.set("uncounted_rows",
                 uncounted_names.at(static_cast<std::size_t>(*options.uncounted_rows)));
}

}  // namespace rackcast
