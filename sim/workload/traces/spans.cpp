// OpenTelemetry's GenAI spans. A span around calls to a model may repeat or sum their usage.
#include "base/text.hpp"
#include "sim/workload/traces/sources.hpp"

namespace rackcast::traces {

std::optional<Omission> span_omission(const Record& record) {
  if (!record.has(Field::operation)) return std::nullopt;
  // The last three are OpenInference's kinds of span.
  if (!is_among(lower_case(record.text(Field::operation)),
                {"invoke_agent", "invoke_workflow", "create_agent", "execute_tool", "agent",
                 "chain", "tool"}))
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
