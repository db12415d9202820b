// `rackcast shapes`: whether a model's matrices suit a GPU. docs/shapes.md lists the fields.
#pragma once

#include <cstdint>
#include <vector>

#include "base/parallel.hpp"
#include "sim/study/scenario_spec.hpp"

namespace rackcast {

inline constexpr int shapes_format = 1;

/// Reads "M,N,K" or a list of the three sizes. The precisions may be null, for bf16.
Gemm read_gemm(const Value& sizes, const Value& precision, const Value& output_precision);
/// `engine` is as in a scenario and `profile` is a loaded profile; both may be null.
KernelModel load_kernels(const Accelerator& gpu, const Value& engine, const Value& profile = {});
/// With `curves`, adds throughput against K and N. Throws Infeasible where the GPU lacks the type.
Value diagnose_gemm(const KernelModel& kernels, const Gemm& gemm, bool curves = false);

/// Loads a scenario of which only `model` is required. `gpu`, where not null, stands for the
/// cluster or replaces its accelerator. Without a `workload`, 64 clients keep the model busy, and
/// the layout defaults to the smallest that holds them.
ScenarioSpec load_shapes_scenario(Value document, const Value& gpu = {});

struct ShapeOptions {
  /// The steps to tabulate, by their tokens. Empty: those that the scenario's run really has.
  std::vector<int> tokens;
  /// Adds throughput against K and N, and the Pareto fronts before and after the findings.
  bool curves = false;
  /// Of the products in the tables of steps. The simulation itself writes 16-bit values.
  Precision output = Precision::bf16;
};

/// The linear layers, the guidelines' findings and a comparison of precisions.
Value diagnose_shapes(const ScenarioSpec& scenario, const ShapeOptions& options = {});
/// The scenario's model beside `other`, on the same cluster, layout and traffic.
Value compare_shapes(const ScenarioSpec& scenario, const Value& other,
                     const ShapeOptions& options = {});
/// Designs of the model's size, within the scenario's `search` limits, that push its Pareto front
/// outward. Each has a `model` map that loads as a model file.
Value search_shapes(const ScenarioSpec& scenario, const Progress& progress = {});

}  // namespace rackcast
