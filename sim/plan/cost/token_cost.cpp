#include "sim/plan/cost/token_cost.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rackcast {
namespace {

constexpr Bytes value_bytes{2};

/// Moves from the small-step factor to the large-step one around the ridge, where a GEMM's
/// arithmetic takes as long as reading its weights.
double blend_factor(const Accelerator& gpu, Precision weights, double rows, double small,
                    double large) {
  const Duration math = Flops(2 * rows) / gpu.peak(weights).value_or(*gpu.peak(Precision::bf16));
  const Duration read = bytes_per_value(weights) / gpu.memory_bandwidth;
  const double ratio = math / read;
  const double math_share = ratio * ratio / (1 + ratio * ratio);
  return small + (large - small) * math_share;
}

/// Between the fastest engine's kernel and the pool's own, which has `own_share` of the say.
template <typename Price>
Estimate chosen_kernel(const Pool& pool, double own_share, const Price& price) {
  const Estimate own = price(pool.kernels);
  Duration fastest = own.time;
  for (const KernelModel& kernels : pool.other_engines)
    fastest = std::min(fastest, price(kernels).time);
  return {fastest == own.time ? fastest : fastest * std::pow(own.time / fastest, own_share),
          own.standing};
}

void add_gemm(const Pool& pool, const Matrix& matrix, int tokens, int layers, CostBreakdown& bill) {
  const EngineTiming& timing = pool.engine.timing;

  // Quantising the input is counted with the element-wise work, into which servers fuse it.
  const Gemm gemm{.m = tokens,
                  .n = matrix.n,
                  .k = matrix.k,
                  .weights = matrix.precision,
                  .quantises_input = false};
  const Estimate kernel =
      chosen_kernel(pool, timing.own_gemm_kernels,
                    [&](const KernelModel& kernels) { return kernels.gemm(gemm); });
  const double factor =
      blend_factor(pool.gpu, matrix.precision, tokens,
                   overhead_scale(pool, kernel.time, matrix.bytes(), timing.gemm_overhead_factor),
                   timing.large_gemm_factor);
  bill.add(Part::linear, kernel * (layers * factor));
}

/// Kernels between the GEMMs, before any fusion beyond residual-plus-norm, and the values that
/// they read and write for each token.
struct SmallWork {
  double kernels = 0;
  double values = 0;
};

/// Scales that change with every token need a kernel of their own; fixed ones let the kernel before
/// write the narrow values itself.
void add_quantising(const std::vector<Matrix>& matrices, int layers, SmallWork& work) {
  for (const Matrix& matrix : matrices) {
    const Precision precision = matrix.precision;
    if (precision != Precision::fp8_block && precision != Precision::nvfp4 &&
        precision != Precision::int8 && precision != Precision::mxfp4_a8)
      continue;
    work.kernels += layers;
    work.values += 1.5 * static_cast<double>(matrix.k) * layers;
  }
}

int exchanging_layers(const StageView& view) {
  if (view.pool.layout.dp * view.pool.layout.token_split() == 1) return 0;
  int layers = 0;
  for (const FfnGroup& group : view.stage.ffn) layers += group.experts ? group.layers : 0;
  return layers;
}

SmallWork attention_small_work(const AttentionGroup& group, int tp) {
  const Attention& a = group.attention;
  const auto projected = static_cast<double>(group.matrices.front().n);
  if (a.kind == AttentionKind::delta) {
    // Copies that split the projections into q, k, v, z, a and b; the gates; two L2 norms; the
    // gated norm.
    return {10, 6 * projected};
  }
  if (a.kind == AttentionKind::gqa) {
    // Rotation and the cache write. A gate is split off, squashed and applied. A norm runs on
    // queries and on keys; over all heads it first gathers their squares.
    const double norms = a.qk_norm == QkNorm::none ? 0 : a.qk_norm == QkNorm::head ? 2 : 5;
    return {2 + norms + (a.output_gate ? 3 : 0), (norms > 0 ? 4 : 2) * projected};
  }
  // Two norms, rotation, the cache write and joining the parts. An indexer adds its key norm, its
  // rotation, and for queries and keys each a join, a Hadamard transform and quantising; then the
  // cache write and the heads' weights.
  const double heads = 1.0 * a.heads / tp;
  return {a.kind == AttentionKind::sparse ? 15.0 : 5.0,
          2 * (a.q_rank + a.kv_rank + 2 * heads * (a.nope_dim + a.rope_dim) +
               3.0 * a.index_heads * a.index_dim)};
}

SmallWork small_work(const StageView& view) {
  const Layout& layout = view.pool.layout;
  const TensorReduce reduce = view.pool.engine.tensor_reduce;
  // A norm reads and writes the residual and the activation. Fused into the all-reduce it saves
  // its launch and one round trip; between reduce-scatter and all-gather it sees a share of the
  // tokens.
  const bool fused = reduce == TensorReduce::fused_all_reduce && layout.dense_tp() > 1;
  const double share = reduce == TensorReduce::scatter_gather ? 1.0 / layout.dense_tp()
                       : fused                                ? 0.5
                                                              : 1;
  SmallWork work{fused ? 0 : 2.0 * view.stage.layers,
                 2 * 4 * share * view.stage.hidden * view.stage.layers};

  for (const AttentionGroup& group : view.stage.attention) {
    const SmallWork layer = attention_small_work(group, layout.tp);
    work.kernels += layer.kernels * group.layers;
    work.values += layer.values * group.layers;
    add_quantising(group.matrices, group.layers, work);
  }
  for (const FfnGroup& group : view.stage.ffn) {
    const bool dense = group.ffn.hidden > 0;
    const bool routed = group.experts.has_value();
    add_quantising(group.matrices, group.layers, work);
    // The activation; top-k; and the sum of shared and routed outputs.
    work.kernels += ((dense ? 1 : 0) + (routed ? 1 : 0) + (dense && routed ? 1 : 0)) * group.layers;
    work.values += (3.0 * group.ffn.hidden / layout.dense_tp() +
                    (dense && routed ? 3.0 * view.stage.hidden : 0)) *
                   group.layers;
  }
  // Around an exchange: counting each rank's tokens, packing them, unpacking, and the final sum.
  work.kernels += 4 * exchanging_layers(view);
  return work;
}

void add_elementwise(const Pool& pool, double kernels, Bytes traffic, CostBreakdown& bill) {
  Estimate moving = pool.kernels.elementwise(traffic / kernels);
  moving.time =
      (moving.time - pool.kernels.elementwise(Bytes()).time) * pool.engine.timing.unfused_traffic;
  moving.time += seconds(pool.engine.timing.small_kernel_time);
  bill.add(Part::elementwise, moving * kernels);
}

/// Host calls of a prompt's attention, counted as plain launches. Latent attention splits, copies
/// and reshapes its parts first; the chunked delta rule is eight Triton kernels, each as slow as
/// three.
double attention_launches(AttentionKind kind) {
  if (kind == AttentionKind::delta) return 24;
  return kind == AttentionKind::latent ? 9 : 1;
}

void add_tensor_collectives(const StageView& view, int tokens, CostBreakdown& bill) {
  const Bytes size = value_bytes * view.stage.hidden * tokens;
  const double factor = view.pool.engine.timing.collective_factor;
  // Around an expert exchange the two all-reduces become one reduce-scatter and one all-gather.
  int split = exchanging_layers(view);
  int whole = 2 * (view.stage.layers - split) + (view.stage.embedding_bytes > Bytes() ? 1 : 0);
  if (view.pool.engine.tensor_reduce == TensorReduce::scatter_gather)
    split += std::exchange(whole, 0);
  bill.send(Part::tensor_collectives, view.links, Channel::tensor_reduce, size, whole, factor);
  for (const AttentionGroup& group : view.stage.attention) {
    constexpr Bytes two_variances{8};
    if (group.attention.qk_norm != QkNorm::layer) continue;
    bill.send(Part::tensor_collectives, view.links, Channel::tensor_reduce, two_variances * tokens,
              group.layers, factor);
  }
  bill.send(Part::tensor_collectives, view.links, Channel::tensor_scatter, size, split, factor);
  bill.send(Part::tensor_collectives, view.links, Channel::tensor_gather, size, split, factor);
}

Estimate expert_kernel(const Pool& pool, ExpertShape shape, int tokens) {
  // Tensor cores that multiply 4-bit values are fed MXFP4 weights with 8-bit activations.
  if (shape.weights == Precision::mxfp4 && pool.gpu.peak(Precision::nvfp4))
    shape.weights = Precision::mxfp4_a8;
  const EngineTiming& timing = pool.engine.timing;
  return overlapped(
      chosen_kernel(pool, timing.own_expert_kernels,
                    [&](const KernelModel& kernels) { return kernels.experts(shape, tokens); }),
      timing);
}

/// `measure` under the layout's routing, or else between uniform and power-law routing by the
/// engine's fitted skew.
template <typename Measure>
double under_routing(const Pool& pool, const ExpertShape& shape, const Measure& measure) {
  const double plain = measure(shape);
  if (pool.layout.routing) return plain;
  ExpertShape skewed = shape;
  skewed.routing.kind = Routing::Kind::power_law;
  return plain * std::pow(measure(skewed) / plain, pool.engine.timing.expert_skew);
}

}  // namespace

double overhead_scale(const Pool& pool, Duration call, Bytes bytes, double factor) {
  const Duration streaming =
      pool.kernels.elementwise(bytes).time - pool.kernels.elementwise(Bytes()).time;
  return 1 + (factor - 1) * std::max(0.0, 1 - streaming / call);
}

CostBreakdown dense_bill(const StageView& view, int tokens) {
  CostBreakdown bill;
  for (const AttentionGroup& group : view.stage.attention) {
    for (const Matrix& matrix : group.matrices)
      add_gemm(view.pool, matrix, tokens, group.layers, bill);
  }
  for (const FfnGroup& group : view.stage.ffn) {
    for (const Matrix& matrix : group.matrices)
      add_gemm(view.pool, matrix, tokens, group.layers, bill);
  }
  const SmallWork work = small_work(view);
  add_elementwise(view.pool, work.kernels, value_bytes * work.values * tokens, bill);
  add_tensor_collectives(view, tokens, bill);
  return bill;
}

CostBreakdown expert_bill(const StageView& view, int tokens) {
  const EngineTiming& timing = view.pool.engine.timing;
  CostBreakdown bill;
  for (const FfnGroup& group : view.stage.ffn) {
    if (!group.experts) continue;
    Estimate estimate;
    estimate.time = seconds(under_routing(view.pool, *group.experts, [&](const ExpertShape& shape) {
      const Estimate kernel = expert_kernel(view.pool, shape, tokens);
      estimate.standing = std::max(estimate.standing, kernel.standing);
      return kernel.time.value;
    }));
    const double rows = 1.0 * tokens * group.ffn.top_k / group.ffn.experts;
    const double factor = blend_factor(view.pool.gpu, group.experts->weights, rows,
                                       timing.small_expert_factor, timing.large_expert_factor);
    bill.add(Part::experts, estimate * (group.layers * factor));
  }
  return bill;
}

CostBreakdown exchange_bill(const StageView& view, int tokens) {
  const int layers = exchanging_layers(view);
  if (layers == 0) return {};
  const Layout& layout = view.pool.layout;
  const ExpertShape& shape = *std::ranges::find_if(view.stage.ffn, [](const FfnGroup& group) {
                                return group.experts.has_value();
                              })->experts;
  const Bytes out = dispatch_bytes(shape);
  const Bytes back = value_bytes * shape.hidden;
  const double own = ceil_div(tokens, layout.dense_tp());
  const double all = own * layout.stage_gpus();
  const double factor = view.pool.engine.timing.collective_factor;

  std::optional<CostBreakdown> best;
  const auto consider = [&](Channel there, Channel home, double count, double shared) {
    if (!view.links.has(there)) return;
    CostBreakdown bill;
    bill.send(Part::expert_exchange, view.links, there, out * count, layers, factor);
    bill.send(Part::expert_exchange, view.links, home, back * count, layers, factor);
    bill.send(Part::expert_exchange, view.links, Channel::expert_gather, out * shared, layers,
              factor);
    bill.send(Part::expert_exchange, view.links, Channel::expert_scatter, back * shared, layers,
              factor);
    if (!best || bill.cost.total() < best->cost.total()) best = bill;
  };
  consider(Channel::stage_gather, Channel::stage_scatter, all, 0);
  // The GPUs that share an expert pool the tokens that reach any of them.
  const double reaching = all * (1 - std::pow(1 - 1.0 / layout.ep, shape.top_k));
  consider(Channel::dispatch, Channel::combine, own, reaching);
  consider(Channel::fast_dispatch, Channel::fast_combine, own, reaching);
  return best.value_or(CostBreakdown{});
}

CostBreakdown head_bill(const StageView& view, int tokens) {
  CostBreakdown bill;
  if (!view.stage.head || tokens == 0) return bill;
  add_gemm(view.pool, *view.stage.head, tokens, 1, bill);
  const Bytes logits =
      value_bytes * static_cast<double>(view.stage.head->n) * view.pool.layout.dense_tp() * tokens;
  bill.send(Part::tensor_collectives, view.links, Channel::tensor_gather, logits, 1,
            view.pool.engine.timing.collective_factor);
  // Sampling widens the logits to 32 bits and reads them again.
  add_elementwise(view.pool, 2, logits * 5, bill);
  return bill;
}

Duration eager_launch_time(const StageView& view) {
  const EngineTiming& timing = view.pool.engine.timing;
  double launches = small_work(view).kernels;

  for (const AttentionGroup& group : view.stage.attention) {
    launches +=
        (static_cast<double>(group.matrices.size()) + attention_launches(group.attention.kind)) *
        group.layers;
  }
  for (const FfnGroup& group : view.stage.ffn) {
    // Sorting tokens by expert takes two; then quantising, two GEMMs with the activation between
    // them, and the sum.
    const double routed = group.experts ? 7 : 0;
    launches += (static_cast<double>(group.matrices.size()) + routed) * group.layers;
  }
  if (view.pool.layout.stage_gpus() > 1) launches += 2.0 * view.stage.layers;
  return seconds(launches * timing.launch_time);
}

}  // namespace rackcast
