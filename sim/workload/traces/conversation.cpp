// A conversation as one JSON object, as WEKA's kv-cache-tester writes a coding agent's. Its
// `requests` have seconds `t` from its start, and may be sub-agents with requests of their own.
#include <cmath>

#include "base/math/least_squares.hpp"
#include "base/math/random.hpp"
#include "base/text.hpp"
#include "sim/workload/traces/json_fields.hpp"

namespace rackcast::traces {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;

/// Within a month, so that a Unix time is none.
std::optional<double> seconds_at(element entry, std::string_view key, double unit = 1) {
  const auto value = entry.at_key_case_insensitive(key);
  double number = -1;
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
    number = parse_number(text).value_or(-1);
  } else if (value.get(number) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  return number >= 0 && number * unit < 3e6 ? std::optional(number * unit) : std::nullopt;
}

template <typename Object>
std::optional<array> requests_of(Object entry) {
  array requests;
  const bool found = entry.at_key_case_insensitive("requests").get(requests) == simdjson::SUCCESS;
  return found ? std::optional(requests) : std::nullopt;
}

/// The files do not say when each conversation began. Started together they would be one burst, so
/// each but the first starts somewhere within its usual pause, as clients who think do.
double start_of(array requests, int number) {
  std::vector<double> pauses;
  std::optional<double> last;
  for (const element entry : requests) {
    const auto time = seconds_at(entry, "t");
    if (time && last) pauses.push_back(std::abs(*time - *last));
    last = time;
  }
  return number == 0 || pauses.empty()
             ? 0
             : Random(number).uniform() * quantile(std::move(pauses), 0.5);
}

/// From when a sub-agent's times count. Its own `t` is when it reported back, so it began its
/// duration earlier, unless that is before the request that can have started it.
double origin_of(element agent, array requests, double last_request) {
  const double time = seconds_at(agent, "t").value_or(0);
  const double first = requests.size() > 0 ? seconds_at(*requests.begin(), "t").value_or(0) : 0;
  if (first > 0 && first >= last_request) return 0;  // They count from the conversation's start.
  const double began = time - seconds_at(agent, "duration_ms", 1e-3).value_or(0);
  return began >= last_request ? began : time;
}

struct ConversationReader {
  const Record& outer;
  JsonFields& fields;
  Collector& collector;
  JsonKey& keys;
  std::uint64_t salt = 0;
  std::uint64_t sessions = 0;  ///< Draws one for the conversation and for each sub-agent.
  JsonRecord frame;

  void read(array requests, double origin, int depth, std::int64_t parent) {
    constexpr int deepest = 8;
    if (depth > deepest)
      throw InputError({*outer.file, outer.line},
                       "sub-agents are nested deeper than the limit of 8");
    const auto session = static_cast<std::int64_t>(mix_bits(++sessions) >> 1);
    double last_request = 0;
    for (const element entry : requests) {
      if (const auto inner = requests_of(entry)) {
        read(*inner, origin + origin_of(entry, *inner, last_request), depth + 1, session);
      } else if (entry.is_object()) {
        last_request = seconds_at(entry, "t").value_or(last_request);
        frame.record.start(*outer.file, outer.line);
        frame.lists.clear();
        frame.record.turn = {std::llround(origin * 1e9), session, salt, parent};
        frame.record.inherit(outer, Field::block_size);
        fields.fill(entry.get_object().value_unsafe(), keys, frame);
        collector.add(frame.record);
      }
    }
  }
};

}  // namespace

bool read_conversation(simdjson::dom::object object, const JsonRecord& outer, JsonFields& fields,
                       Collector& collector) {
  const std::optional<array> listed = requests_of(object);
  if (!listed || listed->size() == 0 || !seconds_at(*listed->begin(), "t")) return false;
  const array requests = *listed;
  const auto list = std::ranges::find_if(
      outer.lists, [&](const JsonList& one) { return one.objects.begin() == requests.begin(); });
  if (list == outer.lists.end()) return false;
  collector.note_format("conversations");
  collector.trace.lacks_starts = true;
  const int number = collector.conversations++;
  std::string_view scope;
  const bool is_global =
      object["hash_id_scope"].get(scope) == simdjson::SUCCESS && scope == "global";
  const std::uint64_t own = number == 0 ? 0 : mix_bits(number);
  ConversationReader{outer.record, fields, collector, *list->items, is_global ? 0 : own, own}.read(
      requests, start_of(requests, number), 0, -1);
  return true;
}

}  // namespace rackcast::traces
