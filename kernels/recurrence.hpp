// The kernels of layers that keep a state: a short convolution, a chunked scan over a prompt, and
// the update of the state in decoding. Delta-rule attention and Mamba-2 are both built from them.
#pragma once

#include "kernels/fused_attention.hpp"

namespace rackcast::kernels {

struct Recurrence {
  double heads = 1;
  double key_heads = 1;  ///< Or groups: heads that share what they write with and read with.
  double key_dim = 128;
  double value_dim = 128;
  double chunk = 64;  ///< Tokens that the scan takes at a time.
  double state_value_size = 4;

  double state_values() const { return heads * key_dim * value_dim; }
  /// Of a token's values and outputs.
  double value_bytes() const { return 2 * activation_size * heads * value_dim; }
  /// Of a token's queries and keys.
  double key_bytes() const { return 2 * activation_size * key_heads * key_dim; }
};

struct ScanCall final : AttentionCall<Recurrence, PrefillLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override;
  Coordinates coordinates(const Timing& timing) const override;
};

struct UpdateCall final : AttentionCall<Recurrence, DecodeLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override;
  Coordinates coordinates(const Timing& timing) const override;
};

/// Over the queries, keys and values of each sequence's `fresh` tokens.
struct ConvolutionCall final : AttentionCall<Recurrence, PrefillLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override;
  Coordinates coordinates(const Timing& timing) const override;
};

Op scan_op(std::string_view name, Measurement (*read)(Row&));
Op update_op(std::string_view name, Measurement (*read)(Row&));
Op convolution_op(std::string_view name, Measurement (*read)(Row&));

}  // namespace rackcast::kernels
