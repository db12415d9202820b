// A deployment's linear layers as the kernels see them, and their shares of a step and of a run.
#pragma once

#include "sim/study/run_result.hpp"

namespace rackcast {

/// The layers of one pool that have the same sharded matrix.
struct LinearLayer {
  std::size_t pool = 0;
  std::string
      name;  ///< "attention.qkv", "ffn.down", "shared.down", "experts.down", "router", "head"
  Matrix matrix;
  int count = 0;
  std::optional<ExpertShape> experts;
  double share = 0;  ///< Of a run's GPU time.

  Part part() const { return experts ? Part::experts : Part::linear; }
  bool same_matrix(const LinearLayer& other) const;
};

/// One scheduler's step.
struct StepMix {
  int decodes = 0;
  int prompt_tokens = 0;
  int prompts = 0;

  int tokens() const { return decodes + prompt_tokens; }
};

std::vector<LinearLayer> linear_layers(const System& system);
/// With their shares of a run that counted its step sizes.
std::vector<LinearLayer> linear_layers(const System& system, const RunResult& result);

/// The product that the layer runs in such a step. Experts are a batch on the busiest GPU.
Gemm layer_gemm(const LinearLayer& layer, const Layout& layout, const StepMix& step);

/// The run's mean decode step, and the step that carries its median prompt token.
std::vector<StepMix> typical_steps(const Workload& workload, const RunResult& result,
                                   std::size_t pool);
/// A step of `tokens`: decodes up to a batch that servers reach, and prompts beyond.
StepMix step_of_size(const Workload& workload, int tokens);

/// The step's time through all stages, with a row for each of the pool's layers.
Value step_fields(const ScenarioSpec& scenario, const Plan& plan, std::size_t pool,
                  const std::vector<LinearLayer>& layers, const StepMix& step, Precision output);

}  // namespace rackcast
