#include "kernels/families/attention/sparse.hpp"

#include "kernels/kernel_model.hpp"
#include "kernels/picked_attention.hpp"

namespace rackcast {

using namespace kernels;

namespace {

struct MeasuredSparseModel {
  SparseShape shape;
  double hidden;
  double query_rank;
};

/// The blocks that the tables time, in the order of their variants. From each model's config.json.
constexpr std::array<MeasuredSparseModel, 2> measured_sparse_models{
    {{{.index_heads = 64}, 7168, 1536},
     {{.latent = {.nope_dim = 192, .value_dim = 256}, .index_heads = 32}, 6144, 2048}}};

/// An index key has 8 bits a value, and a 32-bit scale.
PickedShape picks_of(const SparseShape& shape) {
  return {absorbed_heads(shape.latent),
          expanded_heads(shape.latent),
          1.0 * shape.top_k,
          {.heads = 1.0 * shape.index_heads,
           .dim = 1.0 * shape.index_dim,
           .key_bytes = shape.index_dim + 4.0,
           .tokens_per_key = 1.0 * shape.tokens_per_index_key}};
}

/// The tables of blocks with an indexer have nothing cached, so one length places a row.
struct IndexedPrefill final : PickedPrefill {
  using PickedPrefill::PickedPrefill;

  Coordinates coordinates(const Timing& timing) const override {
    return heads_batch_length(shape.heads.queries, load.batch, load.fresh + load.cached, timing);
  }
};

template <typename SparseCall>
Measurement read_sparse_block(Row& row, MeasuredSparseModel model) {
  SparseShape& shape = model.shape;
  shape.latent.heads = row.size("heads");
  shape.latent.kv = row.key.kv;
  Block block = latent_block(shape.latent, model.hidden, model.query_rank, row.key.dtype);
  if (shape.index_heads > 0) {
    block.weights += model.query_rank * shape.index_heads * shape.index_dim +
                     model.hidden * (shape.index_dim + shape.index_heads);
  }
  return read_attention<SparseCall>(row, picks_of(shape), block);
}

template <typename SparseCall>
Measurement read_sparse(Row& row) {
  return read_sparse_block<SparseCall>(row, measured_sparse_models.at(read_measured_model(row)));
}

/// GLM-5.2's block is GLM-5's.
template <typename SparseCall>
Measurement read_reusing(Row& row) {
  read_measured_model(row);
  MeasuredSparseModel model = measured_sparse_models.back();
  model.shape.index_heads = 0;
  return read_sparse_block<SparseCall>(row, model);
}

/// That of the measured model with the nearest indexer. The projections' type is the one that was
/// measured on the most GPUs, since the kernel is the same under any.
const Estimator& sparse_estimator(const KernelModel& kernels, const Op& op,
                                  const SparseShape& shape) {
  if (shape.index_heads == 0) return kernels.estimator(op, Precision::bf16, shape.latent.kv);
  const auto distance = [&](const MeasuredSparseModel& model) {
    return std::abs(model.shape.index_heads - shape.index_heads);
  };
  const auto* nearest = std::ranges::min_element(measured_sparse_models, {}, distance);
  return kernels.estimator(op, Precision::fp8_block, shape.latent.kv,
                           static_cast<int>(nearest - measured_sparse_models.data()));
}

}  // namespace

Estimate prefill_time(const KernelModel& model, const SparseShape& shape, const PrefillLoad& load) {
  static const Op& indexed = *find_op("sparse_block_prefill");
  static const Op& reusing = *find_op("sparse_reuse_block_prefill");
  if (shape.index_heads == 0)
    return sparse_estimator(model, reusing, shape).served(PickedPrefill(picks_of(shape), load));
  return sparse_estimator(model, indexed, shape).served(IndexedPrefill(picks_of(shape), load));
}

Estimate decode_time(const KernelModel& model, const SparseShape& shape, const DecodeLoad& load) {
  static const Op& indexed = *find_op("sparse_block_decode");
  static const Op& reusing = *find_op("sparse_reuse_block_decode");
  return sparse_estimator(model, shape.index_heads == 0 ? reusing : indexed, shape)
      .served(PickedDecode(picks_of(shape), load));
}

std::vector<Op> sparse_ops() {
  const std::vector<std::string_view> models{"deepseek-v3.2", "glm-5"};
  Op prefill = picked_prefill_op("sparse_block_prefill", read_sparse<IndexedPrefill>, models);
  prefill.layout = heads_batch_length_layout();
  // Only a short chunk after a long context shows that chain.
  std::erase_if(prefill.free, [](const FreeParameter& free) { return free.name == "index_chain"; });
  return {prefill, picked_decode_op("sparse_block_decode", read_sparse<PickedDecode>, models),
          picked_prefill_op("sparse_reuse_block_prefill", read_reusing<PickedPrefill>, {"glm-5.2"}),
          picked_decode_op("sparse_reuse_block_decode", read_reusing<PickedDecode>, {"glm-5.2"})};
}

}  // namespace rackcast
