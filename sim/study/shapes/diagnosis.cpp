// A whole model's diagnosis, and two side by side.
#include "sim/study/shapes/diagnosis.hpp"

#include <algorithm>
#include <cmath>

#include "sim/study/profile.hpp"
#include "sim/study/shapes/design.hpp"
#include "sim/study/shapes/findings.hpp"
#include "sim/study/shapes/gemm.hpp"

namespace rackcast {
namespace {

constexpr int plotted_loads = 9;

/// The linear layers by name and the other parts of a step, each with its share of the GPU time.
Value time_by_layer(const std::vector<LinearLayer>& layers, const Cost& time) {
  Value shares = Value::map();
  for (const LinearLayer& layer : layers) {
    const Value* so_far = shares.find(layer.name);
    shares.set(layer.name, layer.share + (so_far != nullptr ? so_far->as_number() : 0));
  }
  for (std::size_t index = 0; index < part_count; ++index) {
    const auto part = static_cast<Part>(index);
    if (part != Part::linear && part != Part::experts && time[part] > Duration())
      shares.set(name_of(part), time[part] / time.total());
  }
  return shares;
}

Value precision_row(const Pool& pool, const LinearLayer& layer, const StepMix& step,
                    Precision precision) {
  Gemm gemm = layer_gemm(layer, pool.layout, step);
  gemm.weights = precision;
  const GemmDiagnosis diagnosis = pool.kernels.diagnose(gemm);
  return Value::map({{"bound", diagnosis.compute_bound ? "compute" : "memory"},
                     {"intensity", diagnosis.intensity},
                     {"ridge", diagnosis.ridge},
                     {"predicted_us", in_us(diagnosis.predicted.time)},
                     {"compute_bound_from_m", compute_bound_rows(pool.kernels, gemm)}});
}

/// The first pool's layers in `step` under each format that its GPU has, and the whole model's
/// speed.
Value precision_comparison(const ShapeBaseline& baseline, const Pool& pool, const StepMix& step) {
  std::vector<Precision> formats{Precision::bf16, Precision::fp8, Precision::nvfp4};
  std::erase_if(formats, [&](Precision precision) { return !pool.gpu.peak(precision); });
  Value rows = Value::list();
  for (const LinearLayer& layer : baseline.layers) {
    if (layer.pool > 0 || layer.name == "router" || layer.name == "head") continue;
    const Gemm gemm = layer_gemm(layer, pool.layout, step);
    Value row = Value::map({{"layer", layer.name},
                            {"m", gemm.m},
                            {"n", gemm.n},
                            {"k", gemm.k},
                            {"turns_memory_bound_at", Value()}});
    bool was_compute_bound = false;
    for (const Precision precision : formats) {
      const Value fields = precision_row(pool, layer, step, precision);
      const bool compute_bound = fields.at("bound").as_text() == "compute";
      if (was_compute_bound && !compute_bound) row.set("turns_memory_bound_at", name_of(precision));
      was_compute_bound = compute_bound;
      row.set(name_of(precision), fields);
    }
    rows.push(row);
  }
  Value totals = Value::list();
  for (const Precision precision : formats) {
    System system = baseline.scenario.system;
    system.precisions = {precision,           precision, precision,
                         precision,           precision, system.precisions.head,
                         system.precisions.kv};
    const std::optional<ShapeTrial> trial = try_system(baseline.scenario, system);
    totals.push(
        Value::map({{"precision", name_of(precision)},
                    {"gain", trial ? Value(speed_gain(baseline.trial, *trial)) : Value()}}));
  }
  return Value::map({{"tokens", step.tokens()}, {"formats", totals}, {"layers", rows}});
}

std::vector<StepMix> steps_to_show(const ScenarioSpec& scenario, const RunResult& result,
                                   std::size_t pool, const ShapeOptions& options) {
  std::vector<StepMix> steps;
  steps.reserve(options.tokens.size());
  for (const int tokens : options.tokens) steps.push_back(step_of_size(scenario.workload, tokens));
  if (steps.empty()) steps = typical_steps(scenario.workload, result, pool);
  if (steps.empty()) steps.push_back(step_of_size(scenario.workload, 1));
  return steps;
}

void add_findings(const ShapeBaseline& baseline, bool curves, Value& fields) {
  const ShapeReview review = review_shapes(baseline);
  Value findings = Value::list();
  for (const ShapeFinding& finding : review.findings) findings.push(describe(finding));
  fields.set("findings", findings).set("guidelines", review.checks).set("combined", Value());
  if (curves)
    fields.set_path(
        "fronts.before",
        describe(trace_front(baseline.scenario, baseline.scenario.system, plotted_loads)));
  if (review.findings.empty()) return;
  const ShapeFinding all = combine_findings(baseline, review.findings);
  fields.set("combined", Value::map({{"change", all.change.text},
                                     {"gain", all.gain},
                                     {"parameter_change", all.parameter_change}}));
  if (curves)
    fields.set_path("fronts.after",
                    describe(trace_front(baseline.scenario, all.change.system, plotted_loads)));
}

struct Diagnosed {
  Value fields;
  ShapeBaseline baseline;
  Value time_share;  ///< Of the closed loop.
};

/// `clients` is 0 for as many as the scenario has in flight.
Diagnosed diagnose_at(const ScenarioSpec& scenario, const ShapeOptions& options, int clients) {
  const RunResult result = run_benchmark(scenario, make_plan(scenario), {.count_step_sizes = true});
  ShapeBaseline baseline = shape_baseline(
      with_clients(scenario, clients > 0 ? clients : clients_in_flight(scenario, result)));
  const std::vector<LinearLayer> layers = linear_layers(scenario.system, result);

  Value fields = shapes_heading("model", scenario, result);
  fields.set("baseline", describe(baseline.trial))
      .set("time_share", time_by_layer(layers, result.gpu_time()));
  add_findings(baseline, options.curves, fields);
  Value steps = Value::list();
  for (std::size_t pool = 0; pool < result.plan.pools.size(); ++pool) {
    for (const StepMix& step : steps_to_show(scenario, result, pool, options))
      steps.push(step_fields(scenario, result.plan, pool, layers, step, options.output));
  }
  const Pool& first = result.plan.pools.front();
  const StepMix largest =
      std::ranges::max(steps_to_show(scenario, result, 0, options), {}, &StepMix::tokens);
  fields.set("steps", steps).set("precisions", precision_comparison(baseline, first, largest));
  if (options.curves) {
    const LinearLayer& costliest =
        *std::ranges::max_element(layers, {}, [](const LinearLayer& layer) {
          return layer.pool == 0 && layer.name != "head" ? layer.share : -1;
        });
    fields.set("curves", gemm_curves(first.kernels, layer_gemm(costliest, first.layout, largest))
                             .set("layer", costliest.name));
  }
  Value time_share = time_by_layer(baseline.layers, baseline.trial.gpu_time);
  return {std::move(fields), std::move(baseline), std::move(time_share)};
}

/// GPU time for a request in each layer and part, under both models, the largest difference first.
Value gap_by_layer(const Diagnosed& first, const Diagnosed& second) {
  const auto time_in = [](const Diagnosed& model, const std::string& name) {
    const Value* share = model.time_share.find(name);
    const ShapeTrial& trial = model.baseline.trial;
    return share != nullptr ? in_ms(trial.gpu_time.total()) * share->as_number() /
                                  static_cast<double>(trial.completed)
                            : 0;
  };
  Value names = first.time_share;
  names.merge(second.time_share);
  std::vector<Value> rows;
  for (const Value::Entry& entry : names.entries()) {
    const double own = time_in(first, entry.key);
    const double other = time_in(second, entry.key);
    rows.push_back(Value::map({{"part", entry.key},
                               {"first_ms", own},
                               {"second_ms", other},
                               {"difference_ms", own - other}}));
  }
  std::ranges::stable_sort(rows, std::greater(), [](const Value& row) {
    return std::abs(row.at("difference_ms").as_number());
  });
  return Value::list(std::move(rows));
}

}  // namespace

Value shapes_heading(std::string_view kind, const ScenarioSpec& scenario, const RunResult& result) {
  const System& system = scenario.system;
  const Pool& first = result.plan.pools.front();
  std::string layout;
  for (const Pool& pool : result.plan.pools) {
    layout += (layout.empty() ? "" : "; ") +
              (pool.phase == Phase::both ? "" : std::string(name_of(pool.phase)) + " ") +
              to_text(pool.layout);
  }
  return Value::map(
      {{"format", shapes_format},
       {"rackcast", rackcast_version()},
       {"kind", kind},
       {"model", system.model.name},
       {"parameters", parameters(system.model)},
       {"active_parameters", active_parameters(system.model)},
       {"dimensions", describe(dimensions_of(system.model))},
       {"precision", name_of(system.precisions.weights)},
       {"gpu", first.gpu.name},
       {"cluster", system.cluster.name},
       {"gpus", result.plan.gpus},
       {"layout", layout},
       {"engine", first.engine.name},
       {"mean_input_tokens", scenario.workload.mean_input_tokens()},
       {"mean_output_tokens", scenario.workload.mean_output_tokens()},
       {"trace_summary", Value::list({result.trace_summary.begin(), result.trace_summary.end()})},
       {"seed", scenario.seed},
       {"standing", name_of(result.standing)},
       {"warnings", Value::list_of(result.warnings.texts())}});
}

Value diagnose_shapes(const ScenarioSpec& scenario, const ShapeOptions& options) {
  return diagnose_at(scenario, options, 0).fields;
}

Value compare_shapes(const ScenarioSpec& scenario, const Value& other,
                     const ShapeOptions& options) {
  Value document = scenario.document;
  document.set("model", other);
  // Two checkpoints' own precisions may differ, which would hide the shapes.
  if (document.find("precision") == nullptr)
    document.set("precision", describe(scenario.system.precisions));
  const Diagnosed first = diagnose_at(scenario, options, 0);
  const Diagnosed second =
      diagnose_at(read_scenario(document, &scenario), options, first.baseline.trial.clients);
  Value warnings = first.fields.at("warnings");
  for (const Value& warning : second.fields.at("warnings").items()) {
    if (std::ranges::count(warnings.items(), warning.as_text(), &Value::as_text) == 0)
      warnings.push(warning);
  }
  return Value::map({{"format", shapes_format},
                     {"rackcast", rackcast_version()},
                     {"kind", "comparison"},
                     {"gain", speed_gain(first.baseline.trial, second.baseline.trial)},
                     {"gap", gap_by_layer(first, second)},
                     {"models", Value::list({first.fields, second.fields})},
                     {"warnings", warnings}});
}

}  // namespace rackcast
