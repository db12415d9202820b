// OpenTelemetry's GenAI spans. A span around calls to a model may repeat or sum their usage.
#include <algorithm>

#include "base/text.hpp"
#include "sim/workload/traces/sources.hpp"

namespace rackcast::traces {

std::optional<Omission> span_omission(const Record& record) {
  if (!record.has(Field::operation)) return std::nullopt;
  // The last three are OpenInference's kinds of span.
  const auto around_calls = {"invoke_agent", "invoke_workflow", "create_agent", "execute_tool",
                             "agent",        "chain",           "tool"};
  if (std::ranges::find(around_calls, lower_case(record.text(Field::operation))) ==
      around_calls.end())
    return std::nullopt;
  return record.has(Field::input) ? Omission::total : Omission::other;
}

RequestLinks span_links(const Record& record) {
  if (!record.has(Field::span_id)) return {};
  // Python's exporter writes "0x" before an id.
  const auto id = [&](Field field) {
    const std::string_view text = record.text(field);
    return hash_of_label(text.substr(text.starts_with("0x") ? 2 : 0));
  };
  return {.span = id(Field::span_id), .parent = id(Field::parent_span)};
}

}  // namespace rackcast::traces
