// Made-up conversations of an agent, for those who have no log yet.
#pragma once

#include "base/settings.hpp"
#include "sim/workload/synthetic/lengths.hpp"

namespace rackcast {

struct TraceRow;

/// The table in agent.cpp says what each member means.
struct AgentShape {
  struct Session {
    Lengths turns;
    Lengths first_tokens;
    Lengths added_tokens;
    Lengths output_tokens;
    Lengths tool_seconds;

    bool operator==(const Session&) const = default;
  };

  Session main;
  double user_share = 0;
  Lengths user_seconds;
  int system_tokens = 0;
  double rewrite_share = 0;
  int compact_at = most_request_tokens;
  int summary_tokens = 1;
  double sub_agent_share = 0;
  Lengths sub_agents;
  Session sub_agent;

  bool operator==(const AgentShape&) const = default;
};

EmbeddedFolder workload_presets();
setting::Type<AgentShape> agent_type();

/// The rows of a log of such conversations, in order of time. They are the same for every seed.
std::vector<TraceRow> draw_conversations(const AgentShape& shape);

}  // namespace rackcast
