#include "sim/study/shapes/layers.hpp"

#include <algorithm>
#include <cmath>

#include "sim/study/shapes/gemm.hpp"

namespace rackcast {
namespace {

void add_linear_layer(LinearLayer layer, std::vector<LinearLayer>& layers) {
  const auto same = std::ranges::find_if(
      layers, [&](const LinearLayer& other) { return layer.same_matrix(other); });
  if (same == layers.end()) {
    layers.push_back(std::move(layer));
  } else {
    same->count += layer.count;
  }
}

void add_stage_layers(const System& system, std::size_t pool, const Stage& stage,
                      std::vector<LinearLayer>& layers) {
  const auto add = [&](const std::string& block, const Matrix& matrix, int count,
                       const std::optional<ExpertShape>& experts) {
    const bool alone = matrix.role == Matrix::Role::router || matrix.role == Matrix::Role::head;
    add_linear_layer(
        {pool, (alone ? "" : block + ".") + std::string(matrix.name), matrix, count, experts},
        layers);
  };
  for (const MixerGroup& group : stage.mixers) {
    for (const Matrix& matrix : group.matrices) add("attention", matrix, group.count, {});
  }
  for (const FfnGroup& group : stage.ffn) {
    for (const Matrix& matrix : group.matrices)
      add(group.experts ? "shared" : "ffn", matrix, group.count, {});
    if (!group.experts) continue;
    for (const Matrix& matrix :
         expert_matrices(group.ffn, stage.hidden, system.precisions, group.experts->tp)) {
      add("experts", matrix, group.count, group.experts);
    }
  }
  if (stage.head) add("", *stage.head, 1, {});
}

int mean_decode_batch(const Pool& pool, const PoolOutcome& outcome) {
  if (outcome.decode_steps == 0) return 0;
  const double batch = static_cast<double>(outcome.decode_tokens) /
                       static_cast<double>(outcome.decode_steps * pool.layout.dp);
  return std::max(1, static_cast<int>(std::lround(batch)));
}

/// Kernel time of each layer over the run's steps. Steps within a few percent are priced together.
void weigh_layers(const Pool& pool, const PoolOutcome& outcome, std::span<LinearLayer> layers) {
  constexpr int bucket_share = 16;
  const int batch = mean_decode_batch(pool, outcome);
  const auto sizes = static_cast<int>(outcome.step_sizes.size());
  for (int low = 1, high = 0; low < sizes; low = high) {
    high = std::min(sizes, low + 1 + low / bucket_share);
    double steps = 0;
    double tokens = 0;
    for (int size = low; size < high; ++size) {
      steps += static_cast<double>(outcome.step_sizes[size]);
      tokens += static_cast<double>(outcome.step_sizes[size]) * size;
    }
    if (steps == 0) continue;
    const int size = static_cast<int>(std::lround(tokens / steps)) * pool.layout.token_split();
    const int decodes = std::min(size, batch);
    for (LinearLayer& layer : layers) {
      const Gemm gemm =
          layer_gemm(layer, pool.layout, {decodes, size - decodes, size > decodes ? 1 : 0});
      layer.share += pool.kernels.gemm(gemm).time.value * steps * layer.count;
    }
  }
}

/// Scales the shares so that the layers of each part add up to that part of `time`, over `whole`.
void apportion(std::span<LinearLayer> layers, const Cost& time, Duration whole) {
  for (const Part part : {Part::linear, Part::experts}) {
    double sum = 0;
    for (const LinearLayer& layer : layers) sum += layer.part() == part ? layer.share : 0;
    for (LinearLayer& layer : layers) {
      if (layer.part() == part && sum > 0) layer.share *= time[part] / whole / sum;
    }
  }
}

int prompts_in(const Workload& workload, int tokens) {
  return static_cast<int>(std::ceil(tokens / std::max(1.0, workload.mean_input_tokens())));
}

Cost price_step(const ScenarioSpec& scenario, const Pool& pool, const StepMix& step) {
  const Workload& workload = scenario.workload;
  const auto context =
      std::llround(workload.mean_input_tokens() + workload.mean_output_tokens() / 2);
  RankWork work{.decodes = step.decodes, .context = context * step.decodes};
  for (int left = step.prompt_tokens, prompts = step.prompts; prompts > 0; --prompts) {
    work.add_chunk(left / prompts, 0, true);
    left -= left / prompts;
  }
  const std::vector<RankWork> ranks(pool.layout.dp, work);
  Cost cost;
  for (std::size_t stage = 0; stage < pool.stages.size(); ++stage) {
    StepCosts costs(pool, pool.stages[stage], pool.replicas.front().links[stage],
                    scenario.system.cluster.host_bandwidth);
    cost += costs.step(ranks).cost;
  }
  return cost;
}

}  // namespace

bool LinearLayer::same_matrix(const LinearLayer& other) const {
  return pool == other.pool && name == other.name && matrix.n == other.matrix.n &&
         matrix.k == other.matrix.k && matrix.precision == other.matrix.precision;
}

std::vector<LinearLayer> linear_layers(const System& system) {
  std::vector<LinearLayer> layers;
  for (std::size_t pool = 0; pool < system.deployment.pools.size(); ++pool) {
    for (const Stage& stage :
         cut_stages(system.model, system.precisions, system.deployment.pools[pool].layout)) {
      add_stage_layers(system, pool, stage, layers);
    }
  }
  return layers;
}

std::vector<LinearLayer> linear_layers(const System& system, const RunResult& result) {
  std::vector<LinearLayer> layers = linear_layers(system);
  const Duration whole = result.gpu_time().total();
  for (std::size_t index = 0; index < result.plan.pools.size(); ++index) {
    const Pool& pool = result.plan.pools[index];
    const std::span<LinearLayer> own =
        std::ranges::equal_range(layers, index, {}, &LinearLayer::pool);
    weigh_layers(pool, result.outcome.pools[index], own);
    apportion(own, result.outcome.pools[index].time, whole / pool.layout.stage_gpus());
  }
  return layers;
}

Gemm layer_gemm(const LinearLayer& layer, const Layout& layout, const StepMix& step) {
  const int rows =
      layer.matrix.role == Matrix::Role::head ? step.decodes + step.prompts : step.tokens();
  // As in the simulation, quantising the input counts as element-wise work.
  Gemm gemm{.m = ceil_div(rows, layout.token_split()),
            .n = layer.matrix.n,
            .k = layer.matrix.k,
            .weights = layer.matrix.precision,
            .quantises_input = false};
  if (layer.experts) {
    const ExpertLoad load = busiest_rank_load(*layer.experts, 1.0 * step.tokens() * layout.dp);
    gemm.batch = std::max(1LL, std::llround(load.active_experts));
    gemm.m = std::max(1LL, std::llround(load.assignments / static_cast<double>(gemm.batch)));
  }
  return gemm;
}

std::vector<StepMix> typical_steps(const Workload& workload, const RunResult& result,
                                   std::size_t pool) {
  const Pool& planned = result.plan.pools[pool];
  const PoolOutcome& outcome = result.outcome.pools[pool];
  const int batch = mean_decode_batch(planned, outcome);
  const int split = planned.layout.token_split();
  std::vector<StepMix> steps;
  if (batch > 0) steps.push_back({batch, 0, 0});
  // Prompts are what makes a step large, so count down from the largest.
  double left = static_cast<double>(outcome.prompt_tokens) / planned.layout.dp / 2;
  for (auto size = static_cast<int>(outcome.step_sizes.size()) - 1;
       left > 0 && size * split > batch; --size) {
    const int prompt_tokens = size * split - batch;
    left -= static_cast<double>(outcome.step_sizes[size]) * prompt_tokens;
    if (left <= 0) steps.push_back({batch, prompt_tokens, prompts_in(workload, prompt_tokens)});
  }
  return steps;
}

StepMix step_of_size(const Workload& workload, int tokens) {
  constexpr int most_decodes = 512;
  return tokens <= most_decodes ? StepMix{tokens, 0, 0}
                                : StepMix{0, tokens, prompts_in(workload, tokens)};
}

Value step_fields(const ScenarioSpec& scenario, const Plan& plan, std::size_t pool_index,
                  const std::vector<LinearLayer>& layers, const StepMix& step, Precision output) {
  const Pool& pool = plan.pools[pool_index];
  const auto range = std::ranges::equal_range(layers, pool_index, {}, &LinearLayer::pool);
  std::vector<LinearLayer> own(range.begin(), range.end());
  for (LinearLayer& layer : own) {
    layer.share = pool.kernels.gemm(layer_gemm(layer, pool.layout, step)).time.value * layer.count;
  }
  const Cost cost = price_step(scenario, pool, step);
  apportion(own, cost, cost.total());

  Value rows = Value::list();
  for (const LinearLayer& layer : own) {
    Gemm gemm = layer_gemm(layer, pool.layout, step);
    gemm.output = output;
    GemmDiagnosis diagnosis = pool.kernels.diagnose(gemm);
    // Experts run as one fused kernel, which has a model of its own.
    if (layer.experts) {
      double both = 0;
      for (const LinearLayer& other : own) {
        if (other.experts && other.count == layer.count &&
            other.experts->expert_hidden == layer.experts->expert_hidden)
          both += other.share;
      }
      diagnosis.predicted =
          pool.kernels.experts(*layer.experts, 1.0 * step.tokens() * pool.layout.dp) *
          (both > 0 ? layer.share / both : 0.5);
    }
    Value row = Value::map({{"layer", layer.name}, {"count", layer.count}});
    row.merge(gemm_fields(gemm, diagnosis));
    rows.push(row.set("share_of_step", layer.share));
  }
  return Value::map({{"pool", name_of(pool.phase)},
                     {"tokens", step.tokens()},
                     {"decodes", step.decodes},
                     {"prompt_tokens", step.prompt_tokens},
                     {"step_ms", in_ms(cost.total())},
                     {"layers", rows}});
}

}  // namespace rackcast
