#include "sim/workload/traces/records/session_reader.hpp"

#include "base/math/random.hpp"
#include "base/text.hpp"
#include "sim/workload/traces/sources.hpp"

namespace rackcast::traces {
namespace {

/// -1 where the record has no number there. Logs fill these with words such as "-" or "null".
double number_or_unknown(const Record& record, Field field, double most) {
  if (!record.has(field)) return -1;
  const LocalNumber number(record.text(field), record.decimal_mark, false);
  return number.within(0, most) ? number.value() : -1;
}

float stated_seconds(const Record& record, Field field) {
  constexpr double most = 1e15;
  const double number = number_or_unknown(record, field, most);
  const std::int64_t unit_ns = number >= 0 ? record.column(field)->unit_ns : 0;
  return static_cast<float>(unit_ns > 0 ? number * static_cast<double>(unit_ns) / second_ns
                                        : number);
}

std::int64_t session_named(std::string_view label) {
  return static_cast<std::int64_t>(hash_of_label(label) >> 1);
}

}  // namespace

void SessionReader::label(const Record& record, TraceRow& row) {
  if (record.turn) {
    row.session = record.turn->session;
    row.parent = record.turn->parent;
    return;
  }
  if (!record.has(Field::session) && !is_agent_log(record)) return;
  row.session =
      session_named(record.has(Field::session) ? record.text(Field::session) : *record.file);
  const std::string_view agent = record.text(Field::sub_agent);
  if (agent.empty() || is_among(lower_case(agent), {"false", "0"})) return;
  row.parent = row.session;
  row.session = static_cast<std::int64_t>(mix_bits(row.parent ^ session_named(agent)) >> 1);
}

void SessionReader::add_timing(const Record& record, Clock& clock, Trace::StoredRow& stored) {
  constexpr double most_turns = 1e6;
  TraceRow& row = stored.row;
  row.turn = std::max(0, static_cast<int>(number_or_unknown(record, Field::turn, most_turns)));
  row.pause_s = stated_seconds(record, Field::pause);
  row.reply_s = stated_seconds(record, Field::reply_time);
  if (!record.has(Field::arrival) || row.reply_s >= 0) return;
  const auto between = [](std::int64_t from, std::int64_t to) {
    return static_cast<float>(std::max(0.0, static_cast<double>(to - from) / second_ns));
  };
  if (const auto end = clock.end(record)) {
    row.reply_s = between(row.ns, *end);
    stored.reply_is_on_clock = 1;
  } else if (is_agent_log(record)) {
    // Its rows have their replies' times, so a sub-agent's turn can be set against its parent's.
    const auto [found, is_first] = agents_.try_emplace(row.session);
    const AgentTimes before = std::exchange(found->second, {row.ns});
    if (before.input_ns) row.pause_s = between(before.reply_ns, *before.input_ns);
    if (before.input_ns || (is_first && has_input_lines_)) row.reply_s = 0;
  }
}

void SessionReader::note_event(const Record& record, Clock& clock) {
  if (record.text(Field::kind) != "user" || !record.has(Field::session) || !record.has_time())
    return;
  has_input_lines_ = true;
  TraceRow row;
  label(record, row);
  if (const auto found = agents_.find(row.session); found != agents_.end())
    found->second.input_ns = clock.arrival(record);
}

}  // namespace rackcast::traces
