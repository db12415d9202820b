// What a run shows of its KV caches: hits by tier, and the sessions' working set against the room.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/serving/outcome.hpp"

namespace rackcast {

struct TierFigures {
  std::string name;
  Bytes size;              ///< In the whole deployment, like the rest.
  double room_tokens = 0;  ///< With their share of any windows and states.
  double hit_share = 0;    ///< Of all prompt tokens.
  /// Over the whole run. These are for the tiers below the GPU.
  Bandwidth bandwidth;
  Bandwidth read;
  Bandwidth written;
  std::optional<double> busy_share;
  double unwritten_share = 0;  ///< Of the writes, those given up since it had fallen behind.
};

struct SessionCacheFigures {
  double forgotten_share = 0;  ///< Of the tokens that a session's last turn had too.
  double working_tokens = 0;   ///< On average: those that run, or wait to be used again.
  double room_tokens = 0;      ///< A tier that has copies of the one above adds only its excess.
  /// The multiple of the load at which the caches would thrash, estimated from this run's pauses.
  /// Nothing where the router scatters each session's turns, so that no room is enough.
  std::optional<double> thrash_load;
  std::string slow_tier;  ///< Where a tier's bandwidth would end it before the room does.
};

struct CacheFigures {
  std::vector<TierFigures> tiers;  ///< The GPUs first.
  std::optional<SessionCacheFigures> sessions;
};

/// Of the pool that computes prompts. Nothing where it reuses no prefixes.
std::optional<CacheFigures> cache_figures(const Plan& plan, const Workload& workload,
                                          const RunOutcome& outcome);
/// The sessions' figures in sentences.
std::string to_text(const SessionCacheFigures& sessions, const Workload& workload);
Value describe(const CacheFigures& figures);

}  // namespace rackcast
