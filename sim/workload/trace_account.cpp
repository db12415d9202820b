#include "sim/workload/trace_account.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/workload/traces/time/ticks.hpp"

namespace rackcast {
namespace {

/// A key for results, and words for people, in the order of Omission.
constexpr auto omission_names = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"failed", "with zero tokens (failed requests)"},
     {"uncounted", "with no token count"},
     {"turned_away", "that the gateway refused or answered itself"},
     {"total", "of totals"},
     {"repeat", "that repeat a request"},
     {"other", "of no request for text"}});

std::string rate_words(double rate) {
  return rate >= 1000 ? with_commas(rate) : number_text(rate, 3);
}

std::string traffic_line(const Trace& trace) {
  const auto& [summary, survey] = std::tie(trace.summary, trace.survey);
  const auto rows = static_cast<double>(summary.rows);
  std::string text =
      fmt::format("Trace {}: {}", file_name(trace.options.path), counted(summary.rows, "request"));
  if (survey.sessions > 0) text += " of " + counted(survey.sessions, "session");
  if (has_clock(trace)) {
    text += fmt::format(" in {}, {} a second and {} in the busiest {}", to_text(span_of(trace)),
                        rate_words(*summary.rate()), rate_words(survey.busiest_rate),
                        survey.busiest_length > seconds(1) ? "minute" : "second");
  }
  text +=
      fmt::format("; {} tokens in and {} out on average", with_commas(summary.input_tokens / rows),
                  with_commas(summary.output_tokens / rows));
  if (survey.reusable_tokens > 0)
    text += fmt::format("; {:.0f}% of prompt tokens could be reused",
                        100 * survey.reusable_tokens / summary.input_tokens);
  return text;
}

std::string reading_line(const Trace& trace) {
  const TraceReading& reading = trace.reading;
  std::vector<std::string> names;
  names.reserve(reading.columns.size());
  for (const auto& [key, name] : reading.columns)
    names.push_back(
        key == "arrival" && !reading.time_unit.empty() ? name + " in " + reading.time_unit : name);
  std::vector<std::string> parts{fmt::format(
      "Read as {}{} from {}", join(reading.formats, " and "),
      reading.files > 1 ? " in " + counted(reading.files, "file") : "", join(names, ", "))};
  if (reading.cached_added) parts.emplace_back("cached tokens added to the input");
  if (trace.block_tokens > 0) parts.push_back("blocks of " + counted(trace.block_tokens, "token"));
  if (const auto& log = trace.conversations) {
    parts.push_back(
        counted(std::ssize(log->all), "conversation") + ", whose turns wait for " +
        (log->knows_pauses ? "a reply and then pause" : "a reply and their logged time"));
  } else if (trace.survey.sessions > 0 && trace.survey.sessions < trace.summary.rows) {
    parts.emplace_back("its sessions are not taken for conversations");
  }
  if (reading.tick_ns > 0 && has_clock(trace))
    parts.push_back("requests of one time spread over " +
                    to_text(traces::duration_of(reading.tick_ns)));
  if (reading.cancelled > 0)
    parts.push_back(counted(reading.cancelled, "request") + " cancelled after the prefill");
  if (reading.filled > 0)
    parts.push_back(counted(reading.filled, "request") + " given another's lengths");
  std::vector<std::string> omitted;
  omitted.reserve(reading.omitted.size() + 1);
  for (const auto& [why, rows] : reading.omitted) omitted.push_back(omission_text(why, rows.rows));
  if (reading.other_files > 0)
    omitted.push_back(counted(reading.other_files, "file") + " of other kinds");
  parts.push_back(omitted.empty() ? "no row left out" : "left out " + join(omitted, ", "));
  return join(parts, "; ");
}

Value describe_tokens(const TraceSurvey::Tokens& tokens, double total, std::int64_t rows) {
  return Value::map({{"total", total},
                     {"mean", total / static_cast<double>(rows)},
                     {"p50", std::round(tokens.p50)},
                     {"p90", std::round(tokens.p90)},
                     {"p99", std::round(tokens.p99)},
                     {"max", tokens.max}});
}

}  // namespace

std::string omission_text(Omission why, std::int64_t rows) {
  return fmt::format("{} {}", counted(rows, "row"),
                     omission_names.at(static_cast<std::size_t>(why)).second);
}

bool has_clock(const Trace& trace) {
  return trace.timed && !trace.unsettled_unit && !trace.unusable_times && trace.summary.rate();
}

Duration span_of(const Trace& trace) {
  return traces::duration_of(trace.summary.last_ns - trace.summary.first_ns);
}

std::vector<std::string> trace_lines(const Trace& trace) {
  return {traffic_line(trace), reading_line(trace)};
}

std::vector<std::string> trace_notes(const Trace& trace) {
  std::vector<std::string> warnings;
  for (const auto& [why, omitted] : trace.reading.omitted) {
    if (why != Omission::failed && why != Omission::uncounted) continue;
    warnings.push_back(fmt::format("{}: left out {}, the first on line {}",
                                   file_name(omitted.first.file), omission_text(why, omitted.rows),
                                   omitted.first.line));
  }
  return warnings;
}

Value describe(const Trace& trace) {
  const auto& [summary, survey, reading] = std::tie(trace.summary, trace.survey, trace.reading);
  Value columns = Value::map();
  for (const auto& [key, name] : reading.columns) columns.set(key, name);
  Value omitted = Value::list();
  for (const auto& [why, rows] : reading.omitted) {
    const auto& [key, words] = omission_names.at(static_cast<std::size_t>(why));
    omitted.push(Value::map({{"reason", key},
                             {"text", words},
                             {"rows", rows.rows},
                             {"first_file", file_name(rows.first.file)},
                             {"first_line", rows.first.line}}));
  }
  const auto timed = [&](Value value) { return has_clock(trace) ? std::move(value) : Value(); };
  return Value::map(
      {{"summary", Value::list_of(trace_lines(trace))},
       {"formats", Value::list_of(reading.formats)},
       {"files", reading.files},
       {"columns", columns},
       {"time_unit", reading.time_unit.empty() ? Value() : reading.time_unit},
       {"time_tick_s", traces::duration_of(reading.tick_ns).value},
       {"requests", summary.rows},
       {"cancelled", reading.cancelled},
       {"span_s", timed(span_of(trace).value)},
       {"requests_per_s", timed(summary.rate())},
       {"busiest_window", timed(Value::map({{"start_s", survey.busiest_start.value},
                                            {"length_s", survey.busiest_length.value},
                                            {"requests_per_s", survey.busiest_rate}}))},
       {"rate_over_time", timed(Value::map({{"period_s", survey.period.value},
                                            {"requests_per_s", Value::list_of(survey.rates)}}))},
       {"input_tokens", describe_tokens(survey.input, summary.input_tokens, summary.rows)},
       {"output_tokens", describe_tokens(survey.output, summary.output_tokens, summary.rows)},
       {"cached_tokens", survey.cached_tokens},
       {"cached_added_to_input", reading.cached_added},
       {"sessions", survey.sessions},
       {"conversations", trace.conversations ? std::ssize(trace.conversations->all) : 0},
       {"classes", Value::list_of(trace.class_names)},
       {"block_tokens", trace.block_tokens > 0 ? Value(trace.block_tokens) : Value()},
       {"possible_reuse_share", survey.reusable_tokens / summary.input_tokens},
       {"left_out", omitted}});
}

}  // namespace rackcast
