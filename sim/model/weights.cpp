#include "sim/model/weights.hpp"

namespace rackcast {
namespace {

using Count = std::int64_t;

constexpr Precision unquantised = Precision::bf16;

/// The largest share, so one where there are fewer than `tp`.
Count share_of(Count total, int tp) { return ceil_div<Count>(total, tp); }

std::vector<Matrix> gqa_matrices(const Attention& a, int hidden, const Precisions& p, int tp) {
  const Count queries = share_of(a.heads, tp) * a.head_dim;
  const Count keys = share_of(a.kv_heads, tp) * a.head_dim;
  return {{"qkv", queries * (a.output_gate ? 2 : 1) + 2 * keys, hidden, p.attention},
          {"out", hidden, queries, p.attention_output}};
}

std::vector<Matrix> latent_matrices(const Attention& a, int hidden, const Precisions& p, int tp) {
  const Count heads = share_of(a.heads, tp);
  const Count query_source = a.q_rank > 0 ? a.q_rank : hidden;
  std::vector<Matrix> matrices{
      {"q_kv_down", a.q_rank + a.kv_rank + a.rope_dim, hidden, p.attention},
      {"q_up", heads * (a.nope_dim + a.rope_dim), query_source, p.attention},
      {"kv_up", heads * (a.nope_dim + a.value_dim), a.kv_rank, p.attention},
      {"out", hidden, heads * a.value_dim, p.attention_output}};
  if (a.kind == AttentionKind::sparse) {
    // Every rank must pick the same tokens, so engines replicate the indexer.
    matrices.push_back({"index_q", Count{a.index_heads} * a.index_dim, query_source, p.attention});
    matrices.push_back({"index_k", a.index_dim, hidden, p.attention});
    matrices.push_back({"index_weights", a.index_heads, hidden, unquantised});
  }
  return matrices;
}

/// The width of a delta layer's queries, keys and values, which pass through its convolution.
Count convolved_width(const Attention& a, int tp) {
  return (2 * share_of(a.kv_heads, tp) + share_of(a.heads, tp)) * a.head_dim;
}

std::vector<Matrix> delta_matrices(const Attention& a, int hidden, const Precisions& p, int tp) {
  const Count heads = share_of(a.heads, tp);
  const Count values = heads * a.head_dim;
  // "qkv" also makes the output gate; "decay" makes each head's decay and write strength.
  return {{"qkv", convolved_width(a, tp) + values, hidden, p.attention},
          {"decay", 2 * heads, hidden, unquantised},
          {"out", hidden, values, p.attention_output}};
}

std::vector<Matrix> gated_matrices(int width, int hidden, Precision precision, int tp) {
  if (width == 0) return {};
  const Count share = share_of(width, tp);
  return {{"gate_up", 2 * share, hidden, precision}, {"down", hidden, share, precision}};
}

std::vector<Matrix> as_stored(std::vector<Matrix> matrices, const Precisions& precisions) {
  for (Matrix& matrix : matrices) {
    if (matrix.precision == Precision::int4) matrix.value_bytes = Bytes(precisions.int4_bits / 8);
  }
  return matrices;
}

double values_in(const std::vector<Matrix>& matrices) {
  double count = 0;
  for (const Matrix& matrix : matrices) count += static_cast<double>(matrix.n * matrix.k);
  return count;
}

/// `experts` names the field that counts the routed experts to include.
double count_parameters(const Model& model, int FeedForward::*experts) {
  const int hidden = model.hidden;
  const double embedding = static_cast<double>(model.vocabulary) * hidden;
  double count = embedding * (model.tied_embeddings ? 1 : 2) + hidden;
  for (const auto& [attention, ffn] : model.layers) {
    const double norms = 2.0 * hidden + attention.q_rank + attention.kv_rank;
    const Count convolution = convolved_width(attention, 1) * attention.conv_width;
    count += norms + static_cast<double>(convolution) +
             values_in(attention_matrices(attention, hidden, {}, 1)) +
             values_in(dense_matrices(ffn, hidden, {}, 1)) +
             values_in(expert_matrices(ffn, hidden, {}, 1)) * (ffn.*experts);
  }
  return count;
}

}  // namespace

std::vector<Matrix> attention_matrices(const Attention& attention, int hidden,
                                       const Precisions& precisions, int tp) {
  const auto matrices_of = attention.kind == AttentionKind::gqa     ? gqa_matrices
                           : attention.kind == AttentionKind::delta ? delta_matrices
                                                                    : latent_matrices;
  return as_stored(matrices_of(attention, hidden, precisions, tp), precisions);
}

std::vector<Matrix> dense_matrices(const FeedForward& ffn, int hidden, const Precisions& precisions,
                                   int tp) {
  std::vector<Matrix> matrices = gated_matrices(
      ffn.hidden, hidden, ffn.experts == 0 ? precisions.dense : precisions.shared_experts, tp);
  if (ffn.experts > 0) matrices.push_back({"router", ffn.experts, hidden, unquantised});
  return as_stored(std::move(matrices), precisions);
}

std::vector<Matrix> expert_matrices(const FeedForward& ffn, int hidden,
                                    const Precisions& precisions, int tp) {
  return as_stored(gated_matrices(ffn.expert_hidden, hidden, precisions.weights, tp), precisions);
}

Matrix head_matrix(const Model& model, const Precisions& precisions, int tp) {
  return as_stored({{"head", share_of(model.vocabulary, tp), model.hidden, precisions.head}},
                   precisions)
      .front();
}

Bytes kv_bytes_per_token(const Attention& attention, Precision kv, int tp) {
  if (attention.kind == AttentionKind::delta) return {};
  if (attention.kind == AttentionKind::gqa) {
    const Count values = 2 * share_of(attention.kv_heads, tp) * attention.head_dim;
    return bytes_per_value(kv) * static_cast<double>(values);
  }
  // The indexer's keys are fp8 whatever the cache's type, with a 32-bit scale for each 128.
  const Bytes index_keys(attention.index_dim + 4 * ceil_div(attention.index_dim, 128));
  return bytes_per_value(kv) * (attention.kv_rank + attention.rope_dim) + index_keys;
}

Bytes state_bytes_per_sequence(const Attention& attention, int tp) {
  if (attention.kind != AttentionKind::delta) return {};
  constexpr Bytes float32(4);  // The recurrent state accumulates, so checkpoints ask for 32 bits.
  const Count state = share_of(attention.heads, tp) * attention.head_dim * attention.head_dim;
  const Count history = convolved_width(attention, tp) * (attention.conv_width - 1);
  return float32 * static_cast<double>(state) +
         bytes_per_value(unquantised) * static_cast<double>(history);
}

double parameters(const Model& model) { return count_parameters(model, &FeedForward::experts); }

double active_parameters(const Model& model) {
  return count_parameters(model, &FeedForward::top_k);
}

}  // namespace rackcast
