#include "kernels/families/attention/block_sparse.hpp"

#include "kernels/kernel_model.hpp"
#include "kernels/picked_attention.hpp"

namespace rackcast {

using namespace kernels;

namespace {

/// Index keys have 16 bits, and a block's score is the best of its tokens'.
PickedShape picks_of(const BlockSparseShape& shape) {
  const double dim = shape.head_dim;
  const Heads heads{1.0 * shape.heads, 1.0 * shape.kv_heads, dim, dim, 2 * dim * size_of(shape.kv)};
  return {heads,
          heads,
          1.0 * shape.top_blocks * shape.block_tokens,
          {.heads = 1.0 * shape.index_heads,
           .dim = 1.0 * shape.index_dim,
           .key_bytes = shape.index_dim * activation_size,
           .compute = Precision::bf16,
           .selected_share = 1.0 * shape.index_heads / shape.block_tokens}};
}

template <typename BlockSparseCall>
Measurement read_block_sparse(Row& row) {
  constexpr double hidden = 6144;
  read_measured_model(row);
  BlockSparseShape shape{.kv = row.key.kv};
  const int heads = row.size("heads");
  shape.index_heads = shape.kv_heads = ceil_div(heads, shape.heads / shape.kv_heads);
  shape.heads = heads;
  const double inner = (shape.heads + 2.0 * shape.kv_heads) * shape.head_dim +
                       (shape.index_heads + 1.0) * shape.index_dim;
  const double weights = hidden * (inner + 1.0 * shape.heads * shape.head_dim);
  return read_attention<BlockSparseCall>(row, picks_of(shape),
                                         Block{hidden, inner, weights, row.key.dtype});
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const BlockSparseShape& shape,
                      const PrefillLoad& load) {
  static const Op& op = *find_op("msa_block_prefill");
  return model.estimator(op, Precision::bf16, shape.kv)
      .served(PickedPrefill(picks_of(shape), load));
}

Estimate decode_time(const KernelModel& model, const BlockSparseShape& shape,
                     const DecodeLoad& load) {
  static const Op& op = *find_op("msa_block_decode");
  return model.estimator(op, Precision::bf16, shape.kv).served(PickedDecode(picks_of(shape), load));
}

std::vector<Op> block_sparse_ops() {
  return {picked_prefill_op("msa_block_prefill", read_block_sparse<PickedPrefill>, {"minimax-m3"}),
          picked_decode_op("msa_block_decode", read_block_sparse<PickedDecode>, {"minimax-m3"})};
}

}  // namespace rackcast
