#include "sim/study/measure/acceptance/acceptance.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.hpp"
#include "comm/fit/measurements.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/scenario_spec.hpp"
#include "sim/study/shapes/gemm.hpp"

namespace rackcast {
namespace {

/// A floor is this share of the prediction: a sound delivery must not fail on the model's error.
double floor_share(Standing standing) { return standing == Standing::calibrated ? 0.85 : 0.7; }

/// The bought GPUs filled with replicas, under the load that the sizing planned for.
Value delivered_scenario(const Value& candidate, double growth) {
  Value document = candidate.at("scenario");
  const ScenarioSpec scenario = read_scenario(document);
  const std::vector<PoolSpec>& pools = scenario.system.deployment.pools;
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    const std::string section =
        pools.size() == 1 ? "deployment" : "deployment." + std::string(name_of(pools[pool].phase));
    document.set_path(section + ".replicas", candidate.at("replicas_bought").items().at(pool));
  }
  document.set_path("cluster.nodes", candidate.at("nodes"));
  Value workload = describe(scale_load(scenario.workload, 1 + growth));
  if (const Value* trace = document.find_path("workload.trace")) workload.set("trace", *trace);
  return document.set("workload", workload);
}

/// The test runs cuBLASLt on inputs that are already quantised. Each engine's table times that
/// kernel or a slower one of its own, so the fastest stands for it.
Estimate library_gemm(const Pool& pool, const Gemm& gemm) {
  Estimate best = pool.kernels.gemm(gemm);
  for (const KernelModel& other : pool.other_engines) {
    const Estimate estimate = other.gemm(gemm);
    if (std::pair(estimate.standing, estimate.time) < std::pair(best.standing, best.time))
      best = estimate;
  }
  return best;
}

Value gemm_floors(const Pool& pool, Precision weights) {
  // The product that the calibrator's survey runs on every GPU.
  constexpr std::int64_t survey_side = 8192;
  const auto floor_of = [&](Precision precision) {
    const Gemm gemm{.m = survey_side,
                    .n = survey_side,
                    .k = survey_side,
                    .weights = precision,
                    .quantises_input = false};
    const Estimate estimate = library_gemm(pool, gemm);
    const double tflops = achieved_rate(gemm, estimate.time).value / 1e12;
    return Value::map({{"dtype", name_of(precision)},
                       {"least_tflops", std::floor(tflops * floor_share(estimate.standing))},
                       {"predicted_tflops", std::round(tflops)},
                       {"standing", name_of(estimate.standing)}});
  };
  Value floors = Value::list({floor_of(Precision::bf16).set("side", survey_side)});
  // Block scales use the same tensor cores, and cuBLASLt has them on Hopper alone.
  const Precision arithmetic =
      weights == Precision::fp8_block ? Precision::fp8 : activations_of(weights);
  if (bytes_per_value(arithmetic) < bytes_per_value(Precision::bf16))
    floors.push(floor_of(arithmetic));
  return floors;
}

/// One node, two, and about 15% of them, as in the ESIF-HPC-4 procurement.
Value all_reduce_floors(const System& system) {
  constexpr Bytes message = gibibytes(1);
  constexpr double sampled_share = 0.15;
  const int nodes = system.cluster.nodes.value_or(1);
  std::vector<int> groups{1};
  for (const int group :
       {2, static_cast<int>(std::bit_floor(static_cast<unsigned>(nodes * sampled_share)))}) {
    if (group > groups.back() && group <= nodes) groups.push_back(group);
  }
  if (system.cluster.gpus_per_node == 1) groups.erase(groups.begin());
  Table table{.columns = {"op", "library", "nodes", "gpus", "bytes"}};
  for (const int group : groups) {
    table.rows.push_back({"all_reduce", "nccl", std::to_string(group),
                          std::to_string(group * system.cluster.gpus_per_node),
                          number_text(message.value)});
    table.lines.push_back(0);
  }
  const Value* fitted = system.profile ? system.profile->find("comm") : nullptr;
  const std::vector<RowEstimate> answers =
      predict_comm(table, system.cluster, fitted != nullptr ? *fitted : Value());
  Value floors = Value::list();
  for (std::size_t row = 0; row < groups.size(); ++row) {
    const std::optional<Estimate>& estimate = answers[row].estimate;
    if (!estimate) continue;
    const int gpus = groups[row] * system.cluster.gpus_per_node;
    const double rate = all_reduce_bus_rate(message, gpus, estimate->time);
    floors.push(Value::map(
        {{"nodes", groups[row]},
         {"gpus", gpus},
         {"bytes", message.value},
         {"least_bus_gb_per_s", std::floor(10 * rate * floor_share(estimate->standing)) / 10},
         {"predicted_bus_gb_per_s", std::round(10 * rate) / 10},
         {"standing", name_of(estimate->standing)}}));
  }
  return floors;
}

}  // namespace

double all_reduce_bus_rate(Bytes size, int gpus, Duration time) {
  return (size / time).value * 2 * (gpus - 1) / gpus / 1e9;
}

Duration load_test_length(const Workload& workload) {
  const bool has_peaks = workload.keeps_trace_times() || !workload.arrivals.schedule.empty();
  return has_peaks ? std::max(least_load_test, workload.cycle()->length) : least_load_test;
}

Value acceptance_tests(const Value& size_result) {
  const Value* growth = size_result.find_path("inputs.growth");
  const Value* winner = size_result.find("winner");
  Value candidates = Value::list();
  for (const Value& candidate : size_result.at("candidates").items()) {
    if (!candidate.at("feasible").as_bool()) continue;
    Value document = delivered_scenario(candidate, growth != nullptr ? growth->as_number() : 0);
    const ScenarioSpec scenario = read_scenario(document);
    const Plan plan = make_plan(scenario);
    document.erase("profile");  // The delivered cluster's own takes its place.
    candidates.push(
        Value::map({{"cluster", candidate.at("cluster")},
                    {"gpu", scenario.system.cluster.gpu.name},
                    {"gemm", gemm_floors(plan.pools.back(), scenario.system.precisions.weights)},
                    {"all_reduce", all_reduce_floors(scenario.system)},
                    {"load_test_s", std::ceil(load_test_length(scenario.workload).value)},
                    {"nodes_down", size_result.at("inputs").at("nodes_down")},
                    {"scenario", document}}));
  }
  return Value::map({{"format", acceptance_format},
                     {"rackcast", rackcast_version()},
                     {"winner", winner != nullptr ? *winner : Value()},
                     {"candidates", candidates}});
}

}  // namespace rackcast
