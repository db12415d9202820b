#include "calibrate/plan/kernel_plan.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <span>

#include "base/math/random.hpp"

namespace rackcast::bench {
namespace {

using Sizes = std::vector<std::int64_t>;

/// What sets a GPU's plan apart from a core's. The rates only pace the plan; no result uses them.
struct Scale {
  std::int64_t shrink;  ///< Divides the sides of the sweeps, which are written for a GPU.
  std::int64_t widest;
  std::int64_t fewest_weights;  ///< Smaller matrices need too long a rotation.
  double most_flops;
  std::int64_t largest_copy;
  FlopRate math;
  Bandwidth memory;
  Duration set_up;
  Duration capture;  ///< Of each call in a graph.
};

constexpr Scale gpu_scale{1,
                          65536,
                          1 << 16,
                          2e13,
                          std::int64_t{1} << 32,
                          FlopRate(600e12),
                          gigabytes_per_second(2500),
                          milliseconds(8),
                          microseconds(25)};
constexpr Scale core_scale{
    16, 4096, 1 << 14, 1e9, 1 << 28, FlopRate(40e9), gigabytes_per_second(8), milliseconds(25), {}};

const Scale& scale_of(const KernelScope& scope) {
  return scope.device.is_gpu ? gpu_scale : core_scale;
}

/// Collects tasks once each, and their cost.
struct TaskList {
  const KernelScope& scope;
  std::set<KernelTask> seen;
  std::vector<KernelTask> tasks;
  Duration cost;

  void add(const KernelTask& task) {
    if (!seen.insert(task).second) return;
    tasks.push_back(task);
    cost += expected_cost(task, scope);
  }

  void add_in_every_type(std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch = 1) {
    for (const GemmType type : scope.types) {
      if (batch == 1 || traits_of(type).batches) add({.shape = padded({type, m, n, k, batch})});
    }
  }

  /// Every size in the default plan, and every `stride`-th in the quick one.
  Sizes thinned(const Sizes& sizes, std::size_t stride) const {
    Sizes kept;
    for (std::size_t i = 0; i < sizes.size(); i += scope.quick ? stride : 1)
      kept.push_back(sizes[i]);
    return kept;
  }
};

void add_models(TaskList& list, const KernelScope& scope) {
  const Sizes tokens =
      scope.device.is_gpu ? Sizes{1, 8, 16, 32, 64, 128, 256, 512, 2048, 8192} : Sizes{1, 2, 4, 8};
  constexpr std::int64_t most_expert_tokens = 512;
  for (const WeightShape& weights : scope.model_shapes) {
    for (const std::int64_t m : list.thinned(tokens, 3)) {
      if (weights.experts > 1 && m > most_expert_tokens) continue;
      list.add_in_every_type(m, weights.n, weights.k, weights.experts);
    }
  }
}

/// The sweeps of NVIDIA's post "AI Model Co-Design: Hardware-Friendly LLM Design".
void add_codesign_sweeps(TaskList& list, std::int64_t shrink) {
  const std::int64_t m = 8192 / shrink;
  const Sizes sides{256, 512, 1024, 1536, 2048, 2560, 3072, 4096, 6144, 8192, 12288};
  for (const std::int64_t side : list.thinned(sides, 2)) {
    list.add_in_every_type(m, 9728 / shrink, side / shrink);
    list.add_in_every_type(m, side / shrink, 8448 / shrink);
  }
  for (const std::int64_t tokens : {256, 2048, 16384}) {
    list.add_in_every_type(tokens / shrink, 8192 / shrink, 512 / shrink);
  }
}

/// Each side in turn just under, on and just over a tile's edge. Only the unpadded types can take
/// the odd width of 333.
void add_tile_edges(TaskList& list, std::int64_t shrink) {
  const std::int64_t side = 4096 / shrink;
  for (const std::int64_t tile_edge : list.thinned({256, 128, 512, 1024, 2048, 4096}, 3)) {
    const std::int64_t edge = tile_edge / shrink;
    const std::int64_t step = 32 / shrink;
    for (const std::int64_t sign : {-1, 0, 1}) {
      list.add_in_every_type(edge + sign, side, side);
      list.add_in_every_type(side, edge + sign * step, side);
      list.add_in_every_type(side, side, edge + sign * step);
    }
  }
  list.add_in_every_type(side, 333, side);
  list.add_in_every_type(side, 384, side);
}

/// The fused gate and up, and the down projections, of a few small, middling and large experts.
void add_expert_batches(TaskList& list, std::int64_t shrink) {
  constexpr std::array<WeightShape, 3> layers{{{2048, 7168, 8}, {768, 2048, 32}, {1536, 4096, 16}}};
  for (const auto [expert_hidden, hidden, experts] : layers) {
    for (const std::int64_t m : list.thinned({4, 1, 16, 64, 128, 512}, 3)) {
      const std::int64_t tokens = ceil_div(m, shrink);
      list.add_in_every_type(tokens, 2 * expert_hidden / shrink, hidden / shrink, experts);
      list.add_in_every_type(tokens, hidden / shrink, expert_hidden / shrink, experts);
    }
  }
}

/// Decode steps and prefill chunks, with the heads of a whole Llama 8B and of an eighth of a 70B.
/// They only rescale the engines' tables, so a few are enough.
void add_attention(TaskList& list) {
  constexpr std::array<std::array<std::int64_t, 3>, 6> loads{{{64, 1, 4096},
                                                              {1, 4096, 8192},
                                                              {256, 1, 2048},
                                                              {2, 2048, 4096},
                                                              {16, 1, 16384},
                                                              {128, 1, 8192}}};
  for (const auto [batch, queries, context] :
       std::span(loads).first(list.scope.quick ? 2 : loads.size())) {
    for (const auto& [heads, kv_heads] : {std::pair{32, 8}, {8, 1}})
      list.add({.kind = KernelKind::attention,
                .attention = {batch, queries, context, heads, kv_heads, 128}});
  }
}

/// Every small batch, then each step at which kernels change their tiles and the count just past
/// it.
Sizes engine_token_counts() {
  Sizes counts{8192, 16384, 32768};
  for (std::int64_t m = 1; m < 16; ++m) counts.push_back(m);
  for (std::int64_t m = 16; m <= 4096; m += m < 128 ? 16 : m < 256 ? 32 : m < 1024 ? 128 : 256) {
    counts.insert(counts.end(), {m, m + 1});
  }
  return counts;
}

/// Shuffled, so that any prefix is an even sample and drifts in temperature fall on no one region.
std::vector<GemmShape> engine_grid(const KernelScope& scope) {
  // Layers are smaller, and a kernel whose 32-bit index overflowed would end the whole run.
  constexpr std::int64_t most_elements = std::numeric_limits<std::int32_t>::max();
  const Sizes tokens = engine_token_counts();
  const Sizes widths{128,  256,  512,  768,  1024,  1536,  2048,  2560,  3072,  3584, 4096,
                     5120, 6144, 7168, 8192, 10240, 12288, 16384, 28672, 51200, 65536};
  const Scale& scale = scale_of(scope);
  std::vector<GemmShape> grid;
  for (const std::int64_t n : widths) {
    for (const std::int64_t k : widths) {
      if (std::max(n, k) > scale.widest || n * k < scale.fewest_weights) continue;
      for (const std::int64_t m : tokens) {
        const GemmShape shape{.m = m, .n = n, .k = k};
        const bool indexable = std::max({n * k, m * k, m * n}) <= most_elements;
        if (indexable && flops_of(shape) <= scale.most_flops) grid.push_back(shape);
      }
    }
  }
  Random(1).shuffle(grid);
  return grid;
}

}  // namespace

std::vector<KernelTask> plan_gpu_survey(const KernelScope& scope) {
  const Scale& scale = scale_of(scope);
  const std::int64_t side = 8192 / scale.shrink;
  std::vector<KernelTask> tasks{{.shape = {scope.types.front(), side, side, side}},
                                {.kind = KernelKind::memory_copy, .bytes = scale.largest_copy / 2}};
  if (scope.device.is_gpu) {
    tasks.push_back({.kind = KernelKind::launch_graph});
    tasks.push_back({.kind = KernelKind::launch_stream});
  }
  return tasks;
}

std::vector<KernelTask> plan_kernels(const KernelScope& scope, Duration time) {
  constexpr std::int64_t smallest_copy = 1 << 16;
  // The grid is what the fit leans on most, so no number of models crowds it out.
  constexpr double least_grid_share = 0.5;
  const Scale& scale = scale_of(scope);
  TaskList list{scope};
  for (std::int64_t bytes = smallest_copy; bytes <= scale.largest_copy;
       bytes *= scope.quick ? 8 : 2) {
    list.add({.kind = KernelKind::memory_copy, .bytes = bytes});
  }
  if (scope.device.is_gpu) add_attention(list);
  add_models(list, scope);
  add_codesign_sweeps(list, scale.shrink);
  add_tile_edges(list, scale.shrink);
  add_expert_batches(list, scale.shrink);
  const Duration end = std::max(time, list.cost + least_grid_share * time);
  for (const GemmShape& shape : engine_grid(scope)) {
    if (list.cost >= end) break;
    list.add_in_every_type(shape.m, shape.n, shape.k);
  }
  return list.tasks;
}

Duration expected_cost(const KernelTask& task, const KernelScope& scope) {
  constexpr Duration shortest_kernel = microseconds(3);
  if (task.kind == KernelKind::attention) return seconds(2);  // cuDNN compiles a kernel for each.
  const Scale& scale = scale_of(scope);
  std::int64_t rotating = task.bytes;
  std::int64_t traffic = task.bytes;
  Duration math;
  if (task.kind == KernelKind::gemm) {
    const GemmOperands operands = operands_of(task.shape);
    const double narrowing = std::max(1.0, 16.0 / bits_of(traits_of(task.shape.type).input));
    rotating = operands.weights.bytes;
    traffic = rotating + operands.input.bytes + operands.output.bytes;
    math = Flops(flops_of(task.shape)) / (scale.math * narrowing);
  }
  const Duration streaming = Bytes(static_cast<double>(traffic)) / scale.memory;
  const bool rotates = scope.device.is_gpu && rotating > 0;
  const std::int64_t cycle = rotates ? copies_past_cache(rotating, scope.device) : 1;
  const Duration filling = Bytes(static_cast<double>(2 * scope.device.cache)) / scale.memory;
  return scale.set_up + filling + streaming + scale.capture * static_cast<double>(cycle) +
         expected_cost(shortest_kernel + std::max(math, streaming), cycle, scope.effort);
}

}  // namespace rackcast::bench
