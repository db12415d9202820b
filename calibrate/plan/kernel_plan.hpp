// Which kernels to measure in the time allowed.
#pragma once

#include <vector>

#include "kernels/bench/kernel_task.hpp"

namespace rackcast::bench {

/// A weight matrix of a model, as one GPU holds it.
struct WeightShape {
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t experts = 1;  ///< Multiplied in one batch.

  auto operator<=>(const WeightShape&) const = default;
};

struct KernelScope {
  DeviceInfo device;
  std::vector<GemmType> types;  ///< The first is the widest.
  std::vector<WeightShape> model_shapes;
  bool quick = false;
  Effort effort;
};

/// The few tasks that every device runs, to find slow ones. A GEMM and a copy come first.
std::vector<KernelTask> plan_gpu_survey(const KernelScope& scope);
/// The models' shapes, the sweeps, tile edges, expert batches, attention and copies; then as much
/// of the grid of engine shapes as brings the total to `time`. A longer plan begins with the
/// shorter one's grid.
std::vector<KernelTask> plan_kernels(const KernelScope& scope, Duration time);
/// One device's time for the task, from nominal rates.
Duration expected_cost(const KernelTask& task, const KernelScope& scope);

}  // namespace rackcast::bench
