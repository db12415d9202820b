// The number format of each part of a model.
#pragma once

#include "base/settings/types.hpp"
#include "topologies/precision.hpp"

namespace rackcast {

/// Embeddings, norms and routers are always 16-bit.
struct Precisions {
  Precision weights = Precision::bf16;    ///< Routed experts, and the default of the rest.
  Precision attention = Precision::bf16;  ///< Attention's input projections.
  Precision attention_output = Precision::bf16;
  Precision dense = Precision::bf16;  ///< Dense feed-forward blocks.
  Precision shared_experts = Precision::bf16;
  Precision head = Precision::bf16;
  Precision kv = Precision::bf16;
  /// What an int4 weight takes with its share of the scales, which depends on the quantiser.
  double int4_bits = 8 * bytes_per_value(Precision::int4).value;

  bool operator==(const Precisions&) const = default;
};

/// An entry of a model's `checkpoints`: a name, or a map that has `weights`.
setting::Type<Precisions> checkpoint_type();
Value describe(const Precisions& precisions);
Value precision_schema();

}  // namespace rackcast
