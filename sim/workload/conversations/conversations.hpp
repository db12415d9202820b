// A log's sessions as conversations: what each turn waits for, and what its prompt repeats.
#pragma once

#include <span>
#include <vector>

#include "sim/workload/request.hpp"

namespace rackcast {

struct Trace;

/// Conversations are held in memory, at about 200 bytes a turn.
inline constexpr std::int64_t most_conversation_turns = 20'000'000;

/// A turn waits for the reply to an earlier one, and then for a pause.
struct TurnWait {
  std::int32_t turn = 0;  ///< The one that waits, counted within its conversation.
  float pause_s = 0;
  /// The log does not say how long the reply took, so the pause counts from its request.
  bool counts_from_request = false;
};

/// What a prompt shares with others.
struct PromptShare {
  std::uint32_t first_piece = 0;
  std::uint32_t piece_count = 0;
  std::int32_t history_tokens = 0;  ///< As in Request, like the next.
  std::int32_t common_tokens = 0;
};

struct ConversationTurn {
  std::int32_t row = 0;      ///< Its place in the trace.
  std::int32_t session = 0;  ///< Within its conversation. Each sub-agent has its own.
  std::int32_t input_tokens = 0;
  std::int32_t output_tokens = 0;
  std::int32_t cached_tokens = 0;
  std::int32_t request_class = 0;
  std::int32_t unseen_turns = 0;  ///< Of its session, before the log begins.
  std::int32_t awaited = 0;       ///< The replies that it waits for.
  float start_s = 0;              ///< Where there are none: from the conversation's start.
  std::uint32_t first_wait = 0;   ///< The turns that wait for it.
  std::uint32_t wait_count = 0;
  PromptShare share;
};

/// One user's session with its sub-agents. A turn waits only for earlier ones.
struct Conversation {
  std::int64_t start_ns = 0;  ///< From the trace's first request, like the next.
  std::int64_t last_ns = 0;
  std::uint32_t first_turn = 0;
  std::int32_t turn_count = 0;
  std::int32_t sessions = 0;
};

struct Conversations {
  std::vector<Conversation> all;  ///< In order of start.
  std::vector<ConversationTurn> turns;
  std::vector<TurnWait> waits;
  std::vector<PrefixPiece> pieces;
  std::int64_t sessions = 0;
  double reusable_tokens = 0;  ///< What a limitless cache would hold.
  bool knows_pauses = false;   ///< Of most turns.
  bool has_unseen_turns = false;

  std::span<const ConversationTurn> turns_of(const Conversation& conversation) const {
    return std::span(turns).subspan(conversation.first_turn, conversation.turn_count);
  }
  std::span<const TurnWait> waits_for(const ConversationTurn& turn) const {
    return std::span(waits).subspan(turn.first_wait, turn.wait_count);
  }
  std::span<const PrefixPiece> prefix_of(const ConversationTurn& turn) const {
    return std::span(pieces).subspan(turn.share.first_piece, turn.share.piece_count);
  }
};

/// Whether the prompts within the trace's sessions grow, as those of conversations do. A session
/// may also be a mere label on requests that have nothing to do with each other.
bool has_conversations(const Trace& trace);
Conversations find_conversations(const Trace& trace);

/// How long replies take.
struct ReplyPace {
  double reply_s = 0;
  double token_s = 0;

  double of(int tokens) const { return reply_s + token_s * tokens; }
};
/// When each turn would be sent, in seconds from the start, and last when the conversation would
/// end.
std::vector<double> timeline_of(const Conversations& log, const Conversation& conversation,
                                Duration longest_pause, ReplyPace pace);
/// The time for each request that a user spends without waiting for a reply.
Duration mean_pause_of(const Conversations& log, Duration longest_pause);

}  // namespace rackcast
