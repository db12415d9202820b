// Speculative decoding: its settings, and how many steps a reply takes under it.
#pragma once

#include <cstdint>
#include <optional>

#include "base/settings/types.hpp"
#include "sim/model/model.hpp"

namespace rackcast {

class Random;

enum class Drafter : std::uint8_t { none, own_layers, head, model };

struct Speculation {
  int draft_tokens = 0;
  double acceptance = 0;
  std::optional<Model> draft_model;  ///< Unset: a multi-token prediction layer like the last one.
  /// The standard deviation between requests of the steps that a token takes, over their mean.
  /// Chosen so that TPOT's p99 lies as far from its median as in the measured runs.
  double spread = 0.09;

  Drafter drafter(const Model& target) const;
  /// On average, with the one that every step gives.
  double tokens_per_step() const;
  /// Draws the steps in which the request of that `number` gains so many tokens.
  int steps_for(int tokens, std::int64_t number, Random& random) const;
};

setting::Type<Speculation> speculation_type();

}  // namespace rackcast
