// The fused attention kernels that grouped-query, latent and sparse attention are all built from.
#pragma once

#include "kernels/ops.hpp"

namespace rackcast::kernels {

/// The heads as a kernel sees them.
struct Heads {
  double queries = 1;
  double kv = 1;
  double score_dim = 128;
  double value_dim = 128;
  double kv_bytes = 512;  ///< Of one token in one KV head.
  Precision compute = Precision::bf16;

  double flops_per_score() const { return 2 * (score_dim + value_dim); }
  double query_bytes() const { return queries * (score_dim + value_dim) * activation_size; }
};

/// The keys that a prefill's queries attend to.
struct KeySpan {
  double mean = 0;
  double longest = 0;
  double distinct = 0;  ///< In one sequence.
};

/// `window` 0 is full attention.
KeySpan key_span(const PrefillLoad& load, double window = 0, bool chunked = false);

Timing time_prefill(const Chip& chip, const Parameters& p, const Heads& heads,
                    const PrefillLoad& load, const KeySpan& keys);
Timing time_decode(const Chip& chip, const Parameters& p, const Heads& heads,
                   const DecodeLoad& load);

/// The uncached causal prefill with as many scores and, where it can, as many tokens. The tables
/// hold only such prefills.
PrefillLoad equivalent_prefill(const PrefillLoad& load, const KeySpan& keys);

std::vector<FreeParameter> prefill_parameters();
std::vector<FreeParameter> decode_parameters();

/// For the tables whose rows differ only in heads, batch and length.
CorrectionLayout heads_batch_length_layout();
Coordinates heads_batch_length(double heads, double batch, double length, const Timing& timing);

}  // namespace rackcast::kernels
