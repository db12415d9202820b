// A layer's weight matrices and cache, sharded: the one account that memory and timing both read.
#pragma once

#include <string_view>
#include <vector>

#include "sim/model/model.hpp"

namespace rackcast {

/// A [k, n] weight matrix on one GPU, fused as engines fuse it (qkv, gate_up).
struct Matrix {
  std::string_view name;  ///< "qkv", "out", "q_kv_down", "q_up", "kv_up", "gate_up", "down", ...
  std::int64_t n = 0;
  std::int64_t k = 0;
  Precision precision = Precision::bf16;
  Bytes value_bytes = bytes_per_value(precision);

  Bytes bytes() const { return value_bytes * static_cast<double>(n * k); }
};

/// Projections (an indexer's too) with heads split `tp` ways; KV heads are replicated past their
/// count, and latent down-projections always are.
std::vector<Matrix> attention_matrices(const Attention& attention, int hidden,
                                       const Precisions& precisions, int tp);
/// The dense block or the shared experts, split `tp` ways, and the whole "router" where there is
/// one.
std::vector<Matrix> dense_matrices(const FeedForward& ffn, int hidden, const Precisions& precisions,
                                   int tp);
/// One routed expert, split `tp` ways.
std::vector<Matrix> expert_matrices(const FeedForward& ffn, int hidden,
                                    const Precisions& precisions, int tp);
Matrix head_matrix(const Model& model, const Precisions& precisions, int tp);

/// Cache that one layer keeps on one GPU for each token it retains (an indexer's keys too).
Bytes kv_bytes_per_token(const Attention& attention, Precision kv, int tp);
/// State that one layer keeps on one GPU for each sequence, whatever its length.
Bytes state_bytes_per_sequence(const Attention& attention, int tp);

}  // namespace rackcast
