// The logs that coding agents keep of a conversation: Claude Code's, Codex's and their like.
#include "base/math/random.hpp"
#include "sim/workload/traces/sources.hpp"

namespace rackcast::traces {
namespace {

bool input_name_has(const Record& record, std::string_view part) {
  return record.has(Field::input) &&
         record.column(Field::input)->name.find(part) != std::string::npos;
}

/// Codex writes a reply's usage again with later events, and gives it no id.
bool is_codex(const Record& record) {
  return input_name_has(record, "last_token_usage.") ||
         record.text(Field::kind) == "token_usage_record";
}

}  // namespace

std::optional<Omission> agent_log_omission(const Record& record) {
  // These close a run of many requests, with its sums.
  const std::string_view kind = record.text(Field::kind);
  const bool is_sum =
      (kind == "result" || kind == "turn.completed") && input_name_has(record, "usage.");
  return is_sum ? std::optional(Omission::total) : std::nullopt;
}

bool is_agent_log(const Record& record) {
  return input_name_has(record, "message.usage.") || is_codex(record);
}

std::uint64_t reply_id(const Record& record, const Usage& usage) {
  const auto input = static_cast<std::uint64_t>(usage.input.value_or(0));
  // Claude Code writes a line for each block of a reply, and copies lines into a resumed session.
  if (record.has(Field::message_id))
    return mix_bits(hash_of_label(record.text(Field::message_id)) + input);
  if (!is_codex(record)) return 0;
  return mix_bits(mix_bits(hash_of_label(*record.file) + input) + usage.output.value_or(0));
}

}  // namespace rackcast::traces
