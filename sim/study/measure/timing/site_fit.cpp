#include "sim/study/measure/timing/site_fit.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <map>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "sim/plan/profile/timing_scope.hpp"
#include "sim/study/evidence/evidence.hpp"
#include "sim/study/measure/timing/deployment_fit.hpp"

namespace rackcast {
namespace {

/// The runs of one engine on one arrangement of pools, whatever their replicas, load and lengths.
struct DeploymentRuns {
  std::string engine;
  std::vector<TimingScope> pools;
  std::vector<const ServingRun*> runs;

  std::string name() const {
    TimingScope whole = pools.back();
    if (pools.size() > 1) whole.layout = pools.front().layout + " and " + whole.layout;
    return engine + " serving " + to_text(whole);
  }
};

std::vector<DeploymentRuns> by_deployment(const std::vector<ServingRun>& runs) {
  std::map<std::pair<std::string, std::vector<TimingScope>>, std::vector<const ServingRun*>> groups;
  for (const ServingRun& run : runs) {
    const System& system = run.scenario->system;
    std::vector<TimingScope> pools;
    pools.reserve(system.deployment.pools.size());
    for (const PoolSpec& pool : system.deployment.pools) pools.push_back(scope_of(system, pool));
    groups[{run.plan->pools.back().engine.kernels, pools}].push_back(&run);
  }
  std::vector<DeploymentRuns> deployments;
  deployments.reserve(groups.size());
  for (auto& [key, members] : groups) deployments.push_back({key.first, key.second, members});
  return deployments;
}

/// The mean of several fits. `doubters` more are counted that did not move at all.
DeploymentFit mean_fit(const std::vector<DeploymentFit>& fits, double doubters) {
  DeploymentFit mean;
  const auto count = static_cast<double>(fits.size());
  for (const TimingField& field : timing_fields()) {
    double start = 0;
    double moved = 0;
    for (const DeploymentFit& fit : fits) {
      start += fit.start.*field.member / count;
      moved += (fit.timing.*field.member - fit.start.*field.member) / (count + doubters);
    }
    mean.start.*field.member = start;
    mean.timing.*field.member = std::max(0.0, start + moved);
  }
  for (const DeploymentFit& fit : fits)
    mean.ratios.insert(mean.ratios.end(), fit.ratios.begin(), fit.ratios.end());
  return mean;
}

/// What speculative runs say of the GPU's time may be the cost or the luck of their drafts.
DeploymentFit of_hosts_alone(DeploymentFit fit) {
  for (const TimingField& field : timing_fields()) {
    if (field.owner != TimingOwner::host) fit.timing.*field.member = fit.start.*field.member;
  }
  return fit;
}

using FitsByScope = std::map<TimingScope, std::vector<DeploymentFit>>;

/// Another layout of a measured model gets the mean of its layouts in full, or a search would flee
/// to whichever was not measured. One model's runs cannot tell its own slowness from its GPU's, nor
/// one GPU's from the engine's, so each wider scope counts one more member that did not move.
Value engine_entry(const FitsByScope& layouts, const Value& earlier, bool two_pools) {
  Value scoped = Value::list();
  FitsByScope models;
  for (const auto& [scope, fits] : layouts) models[scope.any_layout()].push_back(mean_fit(fits, 0));
  for (const auto& [scope, fits] : layouts) {
    if (models.at(scope.any_layout()).size() > 1)
      scoped.push(describe(scope).set("timing", describe(mean_fit(fits, 0).timing)));
  }
  FitsByScope gpus;
  for (const auto& [scope, fits] : models) {
    const DeploymentFit mean = mean_fit(fits, 0);
    gpus[scope.any_model()].push_back(scope.speculation ? of_hosts_alone(mean) : mean);
    Value item = describe(scope).set("timing", describe(mean.timing));
    std::array<std::vector<double>, 2> ratios;
    for (const FitRatio& ratio : mean.ratios)
      ratios.at(ratio.is_ttft ? 0 : 1).push_back(1 / ratio.held_out);
    if (const auto bands = bands_of(ratios[0], ratios[1]); bands && !two_pools)
      item.set("single_pool_error", describe(*bands));
    scoped.push(std::move(item));
  }
  std::vector<DeploymentFit> all;
  for (const auto& [scope, fits] : gpus) {
    scoped.push(describe(scope).set("timing", describe(mean_fit(fits, 1).timing)));
    all.push_back(mean_fit(fits, 0));
  }
  if (const Value* kept = earlier.find("fitted_to")) {
    for (const Value& item : kept->items()) scoped.push(item);
  }
  Value entry = earlier.is_null() ? Value::map() : earlier;
  // As factors, since the shipped times differ between vendors and releases.
  const DeploymentFit anywhere = mean_fit(all, 1);
  Value factors = Value::map();
  for (const TimingField& field : timing_fields()) {
    if (field.owner != TimingOwner::host || anywhere.start.*field.member == 0) continue;
    const double factor = anywhere.timing.*field.member / anywhere.start.*field.member;
    factors.set(field.name, to_digits(factor, 4));
  }
  Value variants = entry.find("variants") != nullptr ? entry.at("variants") : Value::list();
  variants.push(Value::map({{"factors", factors}}));
  return entry.set("variants", variants).set("fitted_to", scoped);
}

ProfileEffect effect_of(const DeploymentRuns& deployment, const DeploymentFit& fit) {
  ProfileEffect effect{deployment.name(), ProfileEffect::Basis::measured};
  std::vector<std::string> words{counted(static_cast<double>(deployment.runs.size()), "run")};
  for (const bool is_ttft : {false, true}) {
    double moved = 0;
    double left = 0;
    double count = 0;
    for (const FitRatio& ratio : fit.ratios) {
      if (ratio.is_ttft != is_ttft) continue;
      moved += ratio.after / ratio.before - 1;
      left += std::abs(ratio.after - 1);
      ++count;
    }
    if (count == 0) continue;
    if (words.size() == 1) effect.change = moved / count;
    words.push_back(fmt::format("{} moves {:+.0f}% and is {:.1f}% off", is_ttft ? "TTFT" : "TPOT",
                                100 * moved / count, 100 * left / count));
  }
  effect.where = join(words, "; ");
  return effect;
}

/// What the wider scopes' timing would do to one of the deployment's own runs.
void add_wider_effects(const DeploymentRuns& deployment, const DeploymentFit& fit,
                       const Value& entry, std::vector<ProfileEffect>& effects) {
  const ServingRun& run = *deployment.runs[deployment.runs.size() / 2];
  const auto add = [&](const std::string& part, const EngineTiming& wider, const char* where) {
    if (std::ranges::count(effects, part, &ProfileEffect::part) > 0) return;
    const auto before = predict(run, &fit.start);
    const auto after = predict(run, &wider);
    effects.push_back({part, ProfileEffect::Basis::rescaled,
                       before && after ? after->e2e.mean / before->e2e.mean - 1 : 0, where});
  };
  const TimingScope gpu = deployment.pools.back().any_model();
  for (const Value& item : entry.at("fitted_to").items()) {
    if (item.find("model") == nullptr && item.at("gpu").as_text() == gpu.gpu)
      add(deployment.engine + " serving " + to_text(gpu),
          timing_settings().read(item.at("timing"), fit.start), "a share of the above");
  }
  add(deployment.engine + " on other GPUs",
      scaled(fit.start, entry.at("variants").items().back().at("factors")),
      "a share of the hosts' times alone");
}

/// By Little's law where the run had a rate.
double requests_in_flight(const ServingRun& run) {
  const Workload& workload = run.scenario->workload;
  if (workload.concurrency) return *workload.concurrency;
  const Duration latency =
      run.e2e.value_or(run.ttft.value_or(Duration()) +
                       run.tpot.value_or(Duration()) * workload.mean_output_tokens());
  return std::max(1.0, workload.offered_rate().value_or(0) * latency.value);
}

/// The fit interpolates between loads, so it knows least at the one that is farthest from them all.
std::string next_run(const DeploymentRuns& deployment) {
  constexpr double near_octaves = 1.5;
  constexpr int other_length = 4;
  const ServingRun& usual = *deployment.runs[deployment.runs.size() / 2];
  const Pool& pool = usual.plan->pools.back();
  double input = usual.scenario->workload.mean_input_tokens();
  const double output = usual.scenario->workload.mean_output_tokens();
  const auto capacity = [&] {
    const double held = static_cast<double>(pool.memory.kv_capacity_tokens) / (input + output);
    return std::max(1.0, std::min<double>(held, pool.engine.max_batch_size)) * pool.layout.dp *
           pool.layout.replicas;
  };
  const auto octaves_to_nearest = [&](const auto& measure, double value) {
    double nearest = HUGE_VAL;
    for (const ServingRun* run : deployment.runs)
      nearest = std::min(nearest, std::abs(std::log2(measure(*run) / value)));
    return nearest;
  };
  const auto sentence = [&](int clients, const char* why) {
    return fmt::format("{}: concurrency {}, with {} tokens in and {} out, {}.", deployment.name(),
                       clients, with_commas(std::round(input)), with_commas(std::round(output)),
                       why);
  };
  int farthest = 1;
  for (int clients = 2; clients <= capacity(); clients *= 2) {
    if (octaves_to_nearest(requests_in_flight, clients) >=
        octaves_to_nearest(requests_in_flight, farthest))
      farthest = clients;
  }
  if (octaves_to_nearest(requests_in_flight, farthest) > near_octaves)
    return sentence(farthest, "since no run has a load near that");
  const auto prompt = [](const ServingRun& run) {
    return run.scenario->workload.mean_input_tokens();
  };
  const auto is_alike = [&](const ServingRun* run) {
    return std::abs(std::log2(prompt(*run) / input)) < 1;
  };
  if (!std::ranges::all_of(deployment.runs, is_alike))
    return deployment.name() + ": none, since the runs cover its loads and more than one length.";
  const bool has_room =
      other_length * input + output <= static_cast<double>(usual.plan->max_context);
  input = has_room ? input * other_length : input / other_length;
  return sentence(static_cast<int>(std::sqrt(capacity())),
                  "since the runs have prompts of only one length");
}

}  // namespace

FittedSection<EngineErrors> fit_site_timing(const std::vector<ServingRun>& runs,
                                            const Value& earlier, const Progress& progress) {
  const std::vector<DeploymentRuns> deployments = by_deployment(runs);
  std::vector<DeploymentFit> fits(deployments.size());
  std::atomic<std::size_t> done = 0;
  parallel_for(deployments.size(), [&](std::size_t index) {
    fits[index] = fit_deployment(deployments[index].runs);
    if (progress) progress("fitting deployments", ++done, deployments.size());
  });

  FittedSection<EngineErrors> fitted{earlier};
  for (std::size_t first = 0, end = 0; first < deployments.size(); first = end) {
    EngineErrors errors{deployments[first].engine};
    FitsByScope layouts;
    bool two_pools = false;
    for (; end < deployments.size() && deployments[end].engine == errors.engine; ++end) {
      for (const TimingScope& pool : deployments[end].pools) layouts[pool].push_back(fits[end]);
      two_pools = two_pools || deployments[end].pools.size() > 1;
      errors.rows += deployments[end].runs.size();
      for (const FitRatio& ratio : fits[end].ratios)
        (ratio.is_ttft ? errors.ttft : errors.tpot).add(ratio.held_out, 1);
      fitted.effects.push_back(effect_of(deployments[end], fits[end]));
    }
    const Value entry = engine_entry(layouts, earlier.or_null(errors.engine), two_pools);
    for (std::size_t index = first; index < end; ++index)
      add_wider_effects(deployments[index], fits[index], entry, fitted.effects);
    fitted.section.set(errors.engine, entry);
    fitted.errors.push_back(std::move(errors));
  }
  MeasuredRuns measured(earlier);
  for (const ServingRun& run : runs) measured.add(traits_of(*run.scenario, *run.plan));
  fitted.section.set("evidence", describe(measured)).erase("summary");
  fitted.section.set("summary", Value::list_of(fitted.errors, describe_engine_errors));
  return fitted;
}

std::vector<std::string> next_runs(const std::vector<ServingRun>& runs) {
  const std::vector<DeploymentRuns> deployments = by_deployment(runs);
  std::vector<std::string> sentences(deployments.size());
  std::ranges::transform(deployments, sentences.begin(), next_run);
  return sentences;
}

}  // namespace rackcast
