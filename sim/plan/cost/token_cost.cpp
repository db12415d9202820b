// The parts of a step that depend only on how many tokens it has.
#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/plan/cost/parts.hpp"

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

void add_gemm(const Pool& pool, const Matrix& matrix, int tokens, int layers,
              CostBreakdown& breakdown) {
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
  breakdown.add(Part::linear, kernel * (layers * factor));
}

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
  const double norms = view.stage.blocks;
  SmallWork work{fused ? 0 : norms, 4 * share * view.stage.hidden * norms};
  for (const BlockGroup* group : view.stage.groups()) {
    work.kernels += group->small.kernels * group->count;
    work.values += group->small.values * group->count;
    add_quantising(group->matrices, group->count, work);
  }
  // Around an exchange: counting each rank's tokens, packing them, unpacking, and the final sum.
  work.kernels += 4 * view.stage.exchanges;
  return work;
}

void add_elementwise(const Pool& pool, double kernels, Bytes traffic, CostBreakdown& breakdown) {
  Estimate moving = pool.kernels.elementwise(traffic / kernels);
  moving.time =
      (moving.time - pool.kernels.elementwise(Bytes()).time) * pool.engine.timing.unfused_traffic;
  moving.time += seconds(pool.engine.timing.small_kernel_time);
  breakdown.add(Part::elementwise, moving * kernels);
}

void add_tensor_collectives(const StageView& view, int tokens, CostBreakdown& breakdown) {
  const Bytes size = value_bytes * view.stage.hidden * tokens;
  // Around an expert exchange the two all-reduces become one reduce-scatter and one all-gather.
  int split = view.stage.exchanges;
  int whole =
      std::max(0, view.stage.blocks - 2 * split) + (view.stage.embedding_bytes > Bytes() ? 1 : 0);
  if (view.pool.engine.tensor_reduce == TensorReduce::scatter_gather)
    split += std::exchange(whole, 0);
  view.send(Channel::tensor_reduce, size, whole, breakdown);
  for (const BlockGroup* group : view.stage.groups())
    view.send(Channel::tensor_reduce, group->small.reduced * tokens, group->count, breakdown);
  view.send(Channel::tensor_scatter, size, split, breakdown);
  view.send(Channel::tensor_gather, size, split, breakdown);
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

/// Under the layout's routing, or else between uniform and power-law routing by the engine's fitted
/// skew.
Estimate routed_kernel(const Pool& pool, ExpertShape shape, int tokens) {
  const Estimate plain = expert_kernel(pool, shape, tokens);
  if (pool.layout.routing) return plain;
  const EngineTiming& timing = pool.engine.timing;
  Estimate routed = plain;
  for (const auto& [kind, share] : {std::pair{Routing::Kind::power_law, 1 - timing.smooth_routing},
                                    {Routing::Kind::popular, timing.smooth_routing}}) {
    if (share <= 0) continue;
    shape.routing.kind = kind;
    const Estimate skewed = expert_kernel(pool, shape, tokens);
    routed = {routed.time * std::pow(skewed.time / plain.time, share * timing.expert_skew),
              std::max(routed.standing, skewed.standing)};
  }
  return routed;
}

}  // namespace

void StageView::send(Channel channel, Bytes size, double count, CostBreakdown& breakdown) const {
  const std::optional<Curve>& curve = links[channel];
  if (!curve || size <= Bytes() || count <= 0) return;
  Part part = Part::tensor_collectives;
  if (channel >= Channel::stage_gather) part = Part::expert_exchange;
  if (channel >= Channel::context_ring) part = Part::context_exchange;
  breakdown.add(part, curve->at(size) * (count * pool.engine.timing.collective_factor));
  breakdown.cost.wire += curve->wire_time(size) * count;
  breakdown.sent.at(static_cast<std::size_t>(channel)) += size * count;
}

double overhead_scale(const Pool& pool, Duration call, Bytes bytes, double factor) {
  const Duration streaming =
      pool.kernels.elementwise(bytes).time - pool.kernels.elementwise(Bytes()).time;
  return 1 + (factor - 1) * std::max(0.0, 1 - streaming / call);
}

CostBreakdown dense_cost(const StageView& view, int tokens) {
  CostBreakdown breakdown;
  for (const BlockGroup* group : view.stage.groups()) {
    for (const Matrix& matrix : group->matrices)
      add_gemm(view.pool, matrix, tokens, group->count, breakdown);
  }
  const SmallWork work = small_work(view);
  add_elementwise(view.pool, work.kernels, value_bytes * work.values * tokens, breakdown);
  add_tensor_collectives(view, tokens, breakdown);
  return breakdown;
}

CostBreakdown expert_cost(const StageView& view, int tokens) {
  const EngineTiming& timing = view.pool.engine.timing;
  CostBreakdown breakdown;
  for (const FfnGroup& group : view.stage.ffn) {
    if (!group.experts) continue;
    const Estimate estimate = routed_kernel(view.pool, *group.experts, tokens);
    const double rows = 1.0 * tokens * group.ffn.top_k / group.ffn.experts;
    const double factor = blend_factor(view.pool.gpu, group.experts->weights, rows,
                                       timing.small_expert_factor, timing.large_expert_factor);
    breakdown.add(Part::experts, estimate * (group.count * factor));
  }
  return breakdown;
}

CostBreakdown exchange_cost(const StageView& view, int tokens) {
  const int layers = view.stage.exchanges;
  const Layout& layout = view.pool.layout;
  const ExpertShape& shape = *view.stage.experts();
  Bytes out;  // The mean over layers, whose experts may differ in precision.
  for (const FfnGroup& group : view.stage.ffn) {
    if (group.experts)
      out += dispatch_bytes(*group.experts) * (1.0 * group.count / std::max(1, layers));
  }
  const Bytes back = value_bytes * shape.hidden;
  const double own = ceil_div(tokens, layout.dense_tp());
  const double all = own * layout.stage_gpus();

  std::optional<CostBreakdown> best;
  const auto consider = [&](Channel there, Channel home, double count, double shared) {
    if (!view.links[there]) return;
    CostBreakdown breakdown;
    view.send(there, out * count, layers, breakdown);
    view.send(home, back * count, layers, breakdown);
    view.send(Channel::expert_gather, out * shared, layers, breakdown);
    view.send(Channel::expert_scatter, back * shared, layers, breakdown);
    if (!best || breakdown.cost.total() < best->cost.total()) best = breakdown;
  };
  consider(Channel::stage_gather, Channel::stage_scatter, all, 0);
  // The GPUs that share an expert pool the tokens that reach any of them.
  const double reaching = all * (1 - std::pow(1 - 1.0 / layout.ep, shape.top_k));
  consider(Channel::dispatch, Channel::combine, own, reaching);
  consider(Channel::fast_dispatch, Channel::fast_combine, own, reaching);
  return best.value_or(CostBreakdown{});
}

CostBreakdown head_cost(const StageView& view, int tokens) {
  CostBreakdown breakdown;
  add_gemm(view.pool, *view.stage.head, tokens, 1, breakdown);
  const Bytes logits =
      value_bytes * static_cast<double>(view.stage.head->n) * view.pool.layout.dense_tp() * tokens;
  view.send(Channel::tensor_gather, logits, 1, breakdown);
  // Sampling widens the logits to 32 bits and reads them again.
  add_elementwise(view.pool, 2, logits * 5, breakdown);
  return breakdown;
}

Duration eager_launch_time(const StageView& view) {
  double launches = small_work(view).kernels;
  for (const BlockGroup* group : view.stage.groups()) {
    launches +=
        (static_cast<double>(group->matrices.size()) + group->small.main_launches) * group->count;
  }
  if (view.pool.layout.stage_gpus() > 1) launches += view.stage.blocks;
  return seconds(launches * view.pool.engine.timing.launch_time);
}

}  // namespace rackcast
