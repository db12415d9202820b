// Describes each prompt of a log by a few long pieces, however many blocks or turns it has.
#pragma once

#include "sim/workload/conversations/conversations.hpp"
#include "sim/workload/trace.hpp"

namespace rackcast {

struct SharedPrompts {
  std::vector<PrefixPiece> pieces;
  std::vector<PromptShare> shares;  ///< By row, like the next.
  std::vector<bool> opens_session;
  double reusable_tokens = 0;
};

/// By the trace's hash ids, or else by how each session's prompts grow. `rows` are the trace's,
/// each with a session.
SharedPrompts find_shared_prompts(const Trace& trace, std::span<const TraceRow> rows);

}  // namespace rackcast
