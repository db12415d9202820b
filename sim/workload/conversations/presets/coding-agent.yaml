# A developer at work with a coding agent. The distributions have the medians and means of seven
# Claude Code conversations from WEKA's kv-cache-tester: 204 turns, and 44 of four sub-agents.
agent:
  turns: {median: 22, p99: 126}
  first_tokens: {median: 17600, p99: 259000, min: 15000}
  added_tokens: {median: 840, p99: 18200}
  output_tokens: {median: 250, p99: 2050, max: 8000}
  tool_seconds: {median: 8, p99: 117, max: 1800}
  user_share: 3.6%
  user_seconds: {median: 198, p99: 1760, max: 1800}
  system_tokens: 15000
  rewrite_share: 1%
  # None of them compacts. These two are our own choice, so that a context of 128k holds every turn.
  compact_at: 120000
  summary_tokens: 5000
  sub_agent_share: 1%
  sub_agents: {min: 1, max: 3}
  sub_agent:
    turns: {min: 5, max: 17}
    first_tokens: 11700
    added_tokens: {median: 3080, p99: 36400}
    output_tokens: {median: 208, p99: 5480, max: 8000}
    tool_seconds: {median: 4, p99: 105, max: 1800}
