#include "kernels/families/attention/compressed.hpp"

#include "kernels/kernel_model.hpp"
#include "kernels/picked_attention.hpp"

namespace rackcast {

using namespace kernels;

namespace {

struct MeasuredCompressedModel {
  double hidden;
  double query_rank;
  int top_k;
};

/// The blocks that the tables time, in the order of their variants. From each model's config.json.
constexpr std::array<MeasuredCompressedModel, 2> measured_compressed_models{
    {{4096, 1024, 512}, {7168, 1536, 1024}}};
constexpr int measured_index_heads = 64;
/// Of the output's low-rank step, for each head.
constexpr double measured_output_rank = 128;
constexpr double measured_group_heads = 8;
/// FlashMLA's sparse kernels take heads in these steps.
constexpr int head_step = 64;

PickedShape picks_of(const CompressedShape& shape) {
  const double dim = shape.head_dim;
  const Heads heads{1.0 * shape.heads, 1, dim, dim, shape.entry_bytes};
  PickedShape picks{heads, heads};
  picks.window = shape.window;
  picks.tokens_per_entry = std::max(1, shape.ratio);
  if (shape.ratio == 0 || shape.top_k > 0) picks.top_k = shape.top_k;
  picks.indexer = {.heads = 1.0 * shape.index_heads,
                   .dim = 1.0 * shape.index_dim,
                   .key_bytes = shape.index_key_bytes,
                   .tokens_per_key = picks.tokens_per_entry};
  if (shape.index_candidates > 0) picks.indexer.most_keys = shape.index_candidates;
  return picks;
}

/// `ratio` is 4 for compressed sparse attention, and 128 for the heavily compressed kind.
template <typename CompressedCall, int ratio>
Measurement read_compressed(Row& row) {
  const MeasuredCompressedModel& model = measured_compressed_models.at(read_measured_model(row));
  CompressedShape shape{.heads = row.size("heads"), .ratio = ratio};
  const double dim = shape.head_dim;
  const double queries = shape.heads * dim;
  double weights = model.hidden * (model.query_rank + 3 * dim) + model.query_rank * queries +
                   shape.heads * measured_output_rank * (measured_group_heads * dim + model.hidden);
  if constexpr (ratio == 4) {
    shape.top_k = model.top_k;
    shape.index_heads = measured_index_heads;
    weights += model.hidden * (2 * dim + 4 * shape.index_dim + shape.index_heads) +
               model.query_rank * shape.index_heads * shape.index_dim;
  }
  const double padded = round_up(shape.heads, head_step) * dim;
  return read_attention<CompressedCall>(
      row, picks_of(shape), Block{model.hidden, queries + padded, weights, row.key.dtype});
}

/// Of the blocks with an indexer for any that picks, and of the model that picks about as many.
const Estimator& compressed_estimator(const KernelModel& model, const CompressedShape& shape,
                                      const Op& picking, const Op& reading_all) {
  const bool is_small = shape.top_k > 0 ? shape.top_k <= measured_compressed_models.front().top_k
                                        : shape.heads <= head_step;
  return model.estimator(shape.top_k > 0 ? picking : reading_all, Precision::fp8_block,
                         Precision::fp8, is_small ? 0 : 1);
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const CompressedShape& shape,
                      const PrefillLoad& load) {
  static const Op& picking = *find_op("csa_block_prefill");
  static const Op& reading_all = *find_op("hca_block_prefill");
  return compressed_estimator(model, shape, picking, reading_all)
      .served(PickedPrefill(picks_of(shape), load));
}

Estimate decode_time(const KernelModel& model, const CompressedShape& shape,
                     const DecodeLoad& load) {
  static const Op& picking = *find_op("csa_block_decode");
  static const Op& reading_all = *find_op("hca_block_decode");
  return compressed_estimator(model, shape, picking, reading_all)
      .served(PickedDecode(picks_of(shape), load));
}

std::vector<Op> compressed_ops() {
  const std::vector<std::string_view> models{"deepseek-v4-flash", "deepseek-v4-pro"};
  return {picked_prefill_op("csa_block_prefill", read_compressed<PickedPrefill, 4>, models),
          picked_decode_op("csa_block_decode", read_compressed<PickedDecode, 4>, models),
          picked_prefill_op("hca_block_prefill", read_compressed<PickedPrefill, 128>, models),
          picked_decode_op("hca_block_decode", read_compressed<PickedDecode, 128>, models)};
}

}  // namespace rackcast
