// One request, as a workload hands it to the servers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/units.hpp"

namespace rackcast {

/// A run of prompt tokens. Two prompts share a prefix as far as their pieces' ids agree in order;
/// of the last such pair they share the shorter's tokens.
struct PrefixPiece {
  std::uint64_t id = 0;
  std::int32_t tokens = 0;
};

struct Request {
  std::int64_t id = 0;  ///< From 0, in the order handed out.
  Instant arrival;
  std::int32_t input_tokens = 1;
  std::int32_t output_tokens = 1;
  std::int32_t cached_tokens = 0;  ///< Leading prompt tokens whose KV is taken as already there.
  std::int32_t request_class = 0;
  std::int64_t session = -1;  ///< -1: none.
  /// Covers the start of the prompt, and in a made-up session the reply too, which the next turn
  /// repeats. Empty where nothing can be shared.
  std::vector<PrefixPiece> prefix;
  std::int32_t history_tokens = 0;  ///< Leading tokens that its session's last turn had too.
  std::int32_t common_tokens = 0;   ///< Leading tokens that other sessions have too.
  Duration pause;                   ///< Since that turn's reply.
  std::int32_t unseen_turns = 0;    ///< Of its session, before the run began.
  std::int32_t earlier_images = 0;  ///< Those in its history. Its own end its prompt.
  std::int32_t row = -1;            ///< Of the trace, where that is played as conversations.
};

/// Keeps a late arrival distinct from `never`.
inline Instant within_horizon(Instant at) { return std::min(at, Instant{Instant::horizon_ns - 1}); }

}  // namespace rackcast
