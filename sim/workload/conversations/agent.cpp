#include "sim/workload/conversations/agent.hpp"

#include <algorithm>
#include <cmath>

#include "sim/workload/trace.hpp"
#include "sim/workload/workload_settings.hpp"

namespace rackcast {
namespace {

constexpr int longest_agent_prompt = 10'000'000;
constexpr int longest_agent_pause_s = 86'400;

const Settings<AgentShape::Session>& agent_session_settings() {
  using namespace setting;
  using S = AgentShape::Session;
  const auto tokens = lengths_up_to(longest_agent_prompt);
  static const Settings<S> table{
      {"turns", &S::turns, lengths_up_to(10'000), "Requests in a session", required},
      {"first_tokens", &S::first_tokens, tokens, "Of its first prompt", required},
      {"added_tokens", &S::added_tokens, tokens, "By which each later prompt grows", required},
      {"output_tokens", &S::output_tokens, tokens, "Of a reply", required},
      {"tool_seconds", &S::tool_seconds, lengths_up_to(longest_agent_pause_s),
       "The pause while a tool runs", required}};
  return table;
}

/// Only the order of its times matters, so every reply takes no time.
struct AgentLog {
  const AgentShape& shape;
  Random random{0};
  std::vector<TraceRow> rows;
  std::int64_t sessions = 0;

  double draw_pause(const AgentShape::Session& kind, bool is_main) {
    const bool is_users = is_main && random.uniform() < shape.user_share;
    return (is_users ? shape.user_seconds : kind.tool_seconds).draw(random) + random.uniform() -
           0.5;
  }

  /// A row's `cached_tokens` say how much of the prompt before it is kept, unless that is all.
  void continue_prompt(const AgentShape::Session& kind, bool is_main, TraceRow& row) {
    row.input_tokens += kind.added_tokens.draw(random);
    const bool is_compacted = row.input_tokens > shape.compact_at;
    const bool is_rewritten = is_main && random.uniform() < shape.rewrite_share;
    if (is_compacted) row.input_tokens = shape.system_tokens + shape.summary_tokens;
    row.cached_tokens = is_compacted || is_rewritten ? std::max(1, shape.system_tokens) : 0;
  }

  /// Returns the time of its last turn.
  double add_session(double time_s, std::int64_t parent) {
    const bool is_main = parent < 0;
    const AgentShape::Session& kind = is_main ? shape.main : shape.sub_agent;
    TraceRow row{.session = sessions++,
                 .input_tokens = std::min(kind.first_tokens.draw(random), shape.compact_at),
                 .parent = parent,
                 .reply_s = 0};
    for (int turns = kind.turns.draw(random);;) {
      row.ns = std::llround(time_s * second_ns);
      row.output_tokens = kind.output_tokens.draw(random);
      rows.push_back(row);
      if (--turns == 0) return time_s;
      if (is_main && random.uniform() < shape.sub_agent_share) {
        const double start_s = time_s;
        for (int count = shape.sub_agents.draw(random); count > 0; --count)
          time_s = std::max(time_s, add_session(start_s, row.session));
      }
      time_s += draw_pause(kind, is_main);
      continue_prompt(kind, is_main, row);
    }
  }
};

}  // namespace

setting::Type<AgentShape> agent_type() {
  using namespace setting;
  using S = AgentShape;
  const auto tokens = whole(0, longest_agent_prompt);
  const Settings<S> table =
      agent_session_settings().inside(&S::main) +
      Settings<S>{
          {"user_share", &S::user_share, share(0, 1),
           "Of the pauses, those that wait for the user"},
          {"user_seconds", &S::user_seconds, lengths_up_to(longest_agent_pause_s), "Such a pause"},
          {"system_tokens", &S::system_tokens, tokens, "The start that a changed history keeps"},
          {"rewrite_share", &S::rewrite_share, share(0, 1), "Of the turns, those that change it"},
          {"compact_at", &S::compact_at, whole(1, most_request_tokens), "The longest prompt"},
          {"summary_tokens", &S::summary_tokens, whole(1, longest_agent_prompt),
           "What a longer history is replaced by"},
          {"sub_agent_share", &S::sub_agent_share, share(0, 1),
           "Of the turns, those that start sub-agents"},
          {"sub_agents", &S::sub_agents, lengths_up_to(100), "How many it starts at once"},
          {"sub_agent", agent_session_settings().inside(&S::sub_agent), "Their sessions"}};
  Type<S> type = table.type();
  type.read = [table](const Value& map) {
    const S shape = table.read(map);
    if (shape.system_tokens + shape.summary_tokens > shape.compact_at)
      map.at("compact_at").fail("is less than system_tokens and summary_tokens together");
    return shape;
  };
  return type;
}

std::vector<TraceRow> draw_conversations(const AgentShape& shape) {
  // The mean prompt is then within about 3% of the distributions' own.
  constexpr std::size_t enough_rows = 30'000;
  AgentLog log{shape};
  while (log.rows.size() < enough_rows) log.add_session(0, -1);
  std::ranges::stable_sort(log.rows, {}, &TraceRow::ns);
  return std::move(log.rows);
}

}  // namespace rackcast
