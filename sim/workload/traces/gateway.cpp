// The rows of a gateway's or a proxy's log that are no work for a model server.
#include <algorithm>

#include "base/text.hpp"
#include "sim/workload/traces/sources.hpp"

namespace rackcast::traces {
namespace {

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string lowered = lower_case(text);
  return std::ranges::any_of(
      words, [&](std::string_view word) { return lowered.find(word) != std::string::npos; });
}

/// LiteLLM answers a repeated request itself. Other logs use `cache_hit` for a prefix.
bool is_answered_from_cache(const Record& record) {
  const Column* time = record.column(Field::arrival);
  return equal_ignoring_case(record.text(Field::response_cached), "true") &&
         (record.has(Field::operation) || (time != nullptr && time->alias == "starttime"));
}

/// 408 and nginx's 499 come after the server had the request.
bool is_client_error(double status) { return status >= 400 && status < 499 && status != 408; }

}  // namespace

std::optional<Omission> gateway_omission(const Record& record, const Usage& usage) {
  if (is_answered_from_cache(record)) return Omission::turned_away;
  const bool has_prompt = usage.input > 0;
  if (usage.output > 0) return has_prompt ? std::nullopt : std::optional(Omission::uncounted);

  const std::string_view route = record.text(Field::route);
  const std::string_view operation = record.text(Field::operation);
  if (mentions_any(route, {"/embed", "/rerank", "/tokenize", "/count_tokens", "/moderations"}) ||
      mentions_any(operation, {"embed", "rerank", "moderation"}))
    return Omission::other;
  const double status = parse_number(record.text(Field::status)).value_or(0);
  const bool succeeded =
      (status >= 200 && status < 300) || mentions_any(record.text(Field::status), {"success"});
  if (has_prompt && is_client_error(status)) return Omission::turned_away;
  if (has_prompt)
    return succeeded && !usage.output ? std::optional(Omission::uncounted) : std::nullopt;

  const bool generates = mentions_any(route, {"completion", "/messages", "/responses", "generate",
                                              "converse", "invoke", "/chat"}) ||
                         mentions_any(operation, {"completion", "chat", "generate", "llm"});
  const bool only_reads = route.starts_with("GET ") ||
                          mentions_any(record.text(Field::method), {"get", "options", "head"});
  const bool is_elsewhere = route.starts_with('/') || route.find(" /") != std::string_view::npos;
  const bool is_like_a_request =
      record.mentions_tokens() ||
      (record.has_own(Field::arrival) && !record.has(Field::kind) && !record.has(Field::span_id) &&
       (succeeded || record.column(Field::model) != nullptr));
  if (only_reads || (!generates && (is_elsewhere || !is_like_a_request))) return Omission::other;
  if (is_client_error(status)) return Omission::turned_away;
  const bool failed =
      status >= 400 || mentions_any(record.text(Field::status), {"fail", "error", "timeout"});
  // A stream that was not asked for its usage leaves zeros.
  return failed || (usage.input == 0 && !succeeded) ? Omission::failed : Omission::uncounted;
}

}  // namespace rackcast::traces
