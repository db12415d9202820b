// What the caches did for some requests, and the room that their sessions would need.
#pragma once

#include <array>
#include <cstdint>

#include "sim/serving/sequence.hpp"

namespace rackcast {

class CacheUse {
 public:
  std::array<std::int64_t, most_kv_tiers>
      loaded{};                ///< Of the reused tokens, those from each tier.
  std::int64_t history = 0;    ///< Tokens that a session's last turn had too.
  std::int64_t forgotten = 0;  ///< Those of them that were computed again.

  void add(const Sequence& served, Duration e2e);
  void merge(const CacheUse& other);

  /// Tokens times seconds, over which sessions' own tokens ran or waited to be used again.
  double token_seconds() const;
  /// The tokens that a least-recently-used cache would lose, if it gave these requests only so many
  /// token-seconds. It keeps a session for a fixed time, so it loses those with longer pauses.
  double lost_within(double token_seconds) const;

 private:
  /// Pauses go by their length, with four classes to each doubling.
  struct Pauses {
    double tokens = 0;
    double token_seconds = 0;
  };
  std::array<Pauses, 64> pauses_{};
  double running_token_seconds_ = 0;
};

}  // namespace rackcast
