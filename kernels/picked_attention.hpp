// Attention that reads only some of a sequence's cache: a window, and the entries that an indexer
// picks. Sparse, compressed and block-sparse attention are all built from it.
#pragma once

#include "kernels/fused_attention.hpp"

namespace rackcast::kernels {

/// Scores a sequence's index keys for each query, and selects the best.
struct Indexer {
  double heads = 0;  ///< 0: there is none, and any picks are an earlier layer's.
  double dim = 0;
  double key_bytes = 0;
  Precision compute = Precision::fp8;
  double tokens_per_key = 1;
  double selected_share = 1;  ///< The scores that a query selects among, for each key.
  double most_keys = std::numeric_limits<double>::infinity();  ///< That one query scores.
};

struct PickedShape {
  Heads heads;  ///< As the kernel that gathers entries sees them.
  Heads dense;  ///< As a dense kernel would, where every entry is picked.
  double top_k = std::numeric_limits<double>::infinity();  ///< Entries that a query reads.
  Indexer indexer;
  double tokens_per_entry = 1;
  double window = 0;  ///< The latest tokens, which are read beside the entries.
};

struct PickedPrefill : AttentionCall<PickedShape, PrefillLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override;
  Coordinates coordinates(const Timing& timing) const override;
};

struct PickedDecode final : AttentionCall<PickedShape, DecodeLoad> {
  using AttentionCall::AttentionCall;

  Timing time_on(const Chip& chip, const Parameters& p) const override;
  Coordinates coordinates(const Timing& timing) const override;
};

/// Ops whose rows time a whole block of one of `models`, each a variant.
Op picked_prefill_op(std::string_view name, Measurement (*read)(Row&),
                     std::vector<std::string_view> models);
Op picked_decode_op(std::string_view name, Measurement (*read)(Row&),
                    std::vector<std::string_view> models);

/// Sets the row's variant from its `model` column, and returns it.
int read_measured_model(Row& row);

}  // namespace rackcast::kernels
