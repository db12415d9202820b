#include "sim/study/measure/acceptance/acceptance.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "comm/fit/measurements.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/shapes/gemm.hpp"
#include "sim/study/size/fleet/sizing.hpp"
#include "sim/study/size/purchase.hpp"

namespace rackcast {
namespace {

/// The floor is well under the prediction, since a sound delivery must not fail on the model's
/// error. Both are rounded to `steps` parts of their unit.
RateFloor floor_under(double predicted, Standing standing, double steps) {
  const double share = standing == Standing::calibrated ? 0.85 : 0.7;
  return {std::floor(steps * predicted * share) / steps, std::round(steps * predicted) / steps,
          standing};
}

/// The bought GPUs filled with replicas, under the grown load. It is read from its document, so
/// that the floors are those of the scenario in the file.
ScenarioSpec delivered_scenario(const SizedCandidate& sized, const SizingOptions& options) {
  const ReplicaGroup* group = sized.fleet ? main_group(*sized.fleet) : nullptr;
  ScenarioSpec grown = group != nullptr ? group->scenario : sized.minimum;
  grown.system.deployment = filled(sized);
  for (PoolSpec& pool : grown.system.deployment.pools) pool.layout.shifts.clear();
  grown.workload = scale_load(grown.workload,
                              group != nullptr ? 1 / (1 + options.headroom) : 1 + options.growth);
  Value document = sized_document(grown);
  document.set_path("cluster.nodes",
                    ceil_div(sized.purchase.gpus_to_fill, sized.cluster().gpus_per_node));
  return read_scenario(document, &sized.minimum);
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

std::vector<GemmFloor> gemm_floors(const Pool& pool, Precision weights) {
  // The product that the calibrator's survey runs on every GPU.
  constexpr std::int64_t survey_side = 8192;
  const auto floor_of = [&](Precision precision, std::optional<std::int64_t> side) {
    Gemm gemm{survey_side, survey_side, survey_side, precision};
    gemm.quantises_input = false;
    gemm.writes_sums = precision == Precision::int8;
    const Estimate estimate = library_gemm(pool, gemm);
    const double tflops = in_tflops(achieved_rate(gemm, estimate.time));
    return GemmFloor{floor_under(tflops, estimate.standing, 1), precision, side};
  };
  std::vector floors{floor_of(Precision::bf16, survey_side)};
  // Block scales use the same tensor cores, and cuBLASLt has them on Hopper alone.
  const Precision arithmetic = pool.gpu.runs_as(weights) == Precision::fp8_block
                                   ? Precision::fp8
                                   : activations_of(pool.gpu.runs_as(weights));
  if (bytes_per_value(arithmetic) < bytes_per_value(Precision::bf16))
    floors.push_back(floor_of(arithmetic, std::nullopt));
  return floors;
}

/// For groups of whole nodes.
std::vector<BusFloor> bus_floors(const System& system, Collective op, Bytes size,
                                 const std::set<int>& groups) {
  const CommCalibration* fitted = system.profile ? system.profile->comm.get() : nullptr;
  std::vector<BusFloor> floors;
  for (const int nodes : groups) {
    const int gpus = nodes * system.cluster.gpus_per_node;
    if (gpus < 2 || nodes > system.cluster.nodes.value_or(1)) continue;
    const Table test{.columns = {"op", "library", "nodes", "gpus", "bytes"},
                     .rows = {{std::string(name_of(op)), "nccl", std::to_string(nodes),
                               std::to_string(gpus), number_text(size.value)}},
                     .lines = {0}};
    const std::optional<Estimate> estimate = predict_comm(test, system.cluster, fitted)[0].estimate;
    if (!estimate) continue;
    const double rate = bus_rate(op, size, gpus, estimate->time);
    floors.push_back({floor_under(rate, estimate->standing, 10), nodes, gpus, size});
  }
  return floors;
}

/// One node, two, and about 15% of them, as in the ESIF-HPC-4 procurement.
std::vector<BusFloor> all_reduce_floors(const System& system) {
  constexpr double sampled_share = 0.15;
  const auto sample = static_cast<unsigned>(system.cluster.nodes.value_or(1) * sampled_share);
  return bus_floors(system, Collective::all_reduce, gibibytes(1),
                    {1, 2, static_cast<int>(std::bit_floor(sample))});
}

/// The calibrator's groups double in size, so each pool's is the first that holds its experts.
std::vector<BusFloor> exchange_floors(const System& system) {
  std::set<int> groups;
  for (const PoolSpec& pool : system.deployment.pools) {
    if (pool.layout.ep == 1) continue;
    const auto nodes =
        static_cast<unsigned>(ceil_div(pool.layout.stage_gpus(), system.cluster.gpus_per_node));
    groups.insert(
        std::min(static_cast<int>(std::bit_ceil(nodes)), system.cluster.nodes.value_or(1)));
  }
  return bus_floors(system, Collective::all_to_all, gibibytes(0.25), groups);
}

Value gemm_floor_fields(const GemmFloor& floor) {
  Value fields = Value::map({{"dtype", name_of(floor.dtype)},
                             {"least_tflops", floor.least},
                             {"predicted_tflops", floor.predicted},
                             {"standing", name_of(floor.standing)}});
  return floor.side ? fields.set("side", *floor.side) : fields;
}

Value bus_floor_fields(const BusFloor& floor) {
  return Value::map({{"nodes", floor.nodes},
                     {"gpus", floor.gpus},
                     {"bytes", floor.size.value},
                     {"least_bus_gb_per_s", floor.least},
                     {"predicted_bus_gb_per_s", floor.predicted},
                     {"standing", name_of(floor.standing)}});
}

}  // namespace

double bus_rate(Collective op, Bytes size, int gpus, Duration time) {
  return (size / time).value * bus_factor(op, gpus) / 1e9;
}

Duration load_test_length(const Workload& workload) {
  const bool has_peaks = workload.keeps_trace_times() || !workload.arrivals.schedule.empty();
  return has_peaks ? std::max(least_load_test, workload.cycle()->length) : least_load_test;
}

std::vector<AcceptanceTests> acceptance_tests(const SizeResult& result) {
  std::vector<AcceptanceTests> all;
  for (const SizedCandidate& sized : result.candidates) {
    if (!sized.feasible() || sized.purchase.equipment.nodes == 0 ||
        (sized.fleet && main_group(*sized.fleet) == nullptr))
      continue;
    const ScenarioSpec scenario = delivered_scenario(sized, result.options);
    all.push_back(
        {sized.name, scenario,
         gemm_floors(make_plan(scenario).pools.back(), scenario.system.precisions.weights),
         all_reduce_floors(scenario.system), exchange_floors(scenario.system),
         sized.fleet ? main_group(*sized.fleet)->nodes_down : sized.nodes_down});
  }
  return all;
}

Value acceptance_document(const SizeResult& result) {
  const auto test_fields = [&](const AcceptanceTests& tests) {
    Value scenario = tests.scenario.document;
    scenario.erase("profile");  // The delivered cluster's own takes its place.
    return Value::map({{"cluster", tests.cluster},
                       {"gpu", tests.scenario.system.cluster.gpu.name},
                       {"gemm", Value::list_of(tests.gemm, gemm_floor_fields)},
                       {"all_reduce", Value::list_of(tests.all_reduce, bus_floor_fields)},
                       {"exchange", Value::list_of(tests.exchange, bus_floor_fields)},
                       {"load_test_s", std::ceil(load_test_length(tests.scenario.workload).value)},
                       {"nodes_down", tests.nodes_down},
                       {"scenario", scenario}});
  };
  return Value::map(
      {{"format", acceptance_format},
       {"rackcast", rackcast_version()},
       {"winner", result.winner() != nullptr ? Value(result.winner()->name) : Value()},
       {"candidates", Value::list_of(acceptance_tests(result), test_fields)}});
}

}  // namespace rackcast
