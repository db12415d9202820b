// The routed experts of one layer as two grouped products, with the sorting and summing around
// them.
#pragma once

#include "kernels/family.hpp"

namespace rackcast {

/// How tokens spread over experts.
struct Routing {
  enum class Kind : std::uint8_t {
    balanced,   ///< Dealt out evenly.
    uniform,    ///< Each token picks its experts at random.
    power_law,  ///< Expert loads have density x^-exponent.
    counts,     ///< Each token picks in proportion to `counts`.
    popular,    ///< The same, where the experts' popularities follow a gamma distribution.
  };
  Kind kind = Kind::uniform;
  double exponent = 1.01;
  double skew = 1;  ///< Of `popular`: the variance of a share in small steps, over the power law's.
  std::vector<double> counts;  ///< One for each expert.
  /// Extra copies of the hottest experts. Any redundancy implies `rebalanced`.
  int redundant = 0;
  bool rebalanced = false;  ///< Experts are placed to even out the ranks' loads.
};

/// The routed experts of one layer. Sizes are unsharded: `ep` groups of `tp` GPUs share them.
struct ExpertShape {
  int hidden = 1;
  int expert_hidden = 1;
  int experts = 1;
  int top_k = 1;
  int tp = 1;
  int ep = 1;
  Precision weights = Precision::bf16;
  Routing routing;
  /// An all-to-all brings a rank only its own experts' tokens. Otherwise it sees every token of
  /// the group, as in the measurement tables, and pays for sorting and summing them all.
  bool dispatched = false;
  bool gated = true;

  /// Up and down, and any gate.
  int matrices() const { return gated ? 3 : 2; }
};

/// Expected load of the busiest rank when `tokens` enter the whole group.
struct ExpertLoad {
  double active_experts = 0;  ///< Those whose weights are read.
  double assignments = 0;     ///< Token-expert pairs.
};

ExpertLoad busiest_rank_load(const ExpertShape& shape, double tokens);
std::vector<kernels::Op> expert_ops();

}  // namespace rackcast
