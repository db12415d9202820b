#include "comm/fit/library_fit.hpp"

#include <algorithm>
#include <cmath>

#include "base/math/least_squares.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

/// A parameter that moves by a factor of e from its start costs as much as one row off by this.
constexpr double prior_weight = 0.15;
/// No parameter moves further from its start than this factor.
constexpr double widest_move = 1e4;
/// Those that set trees against rings are NCCL's own, and stay near them.
constexpr double widest_tree_move = 2.5;
/// The share of a row's time that a latency must make up for that row to tell it.
constexpr double least_dependence = 0.15;
/// The model takes the cheapest algorithm. Over a network NCCL often picks another, which only
/// ever adds time, so rows slower than the model count less and are left to the corrections.
constexpr double slow_row_weight = 0.3;
constexpr int parameter_digits = 4;
constexpr int factor_digits = 3;

struct Observed {
  std::unique_ptr<CostModel> model;
  std::vector<Sample> samples;
};

/// Sorted so that what a fit starts from comes before it: inside an island first, engines last.
struct LibraryKey {
  bool between_islands = false;
  bool engine = false;
  std::string library;

  auto operator<=>(const LibraryKey&) const = default;
};

std::vector<double> log_errors(const std::vector<Observed>& observed, const Tuning& tuning) {
  std::vector<double> errors;
  for (const auto& [model, samples] : observed) {
    const std::vector<CostLine> lines = model->lines(tuning);
    for (const auto& [units, time] : samples) {
      errors.push_back(std::log(cheapest(lines, units).at(units) / time));
    }
  }
  return errors;
}

/// Large messages alone would pass off their ramp to full bandwidth as latency, which would then
/// be charged to small ones. So a collective's latency moves only where some row depends on it.
bool is_observable(const Knob& knob, const std::vector<Observed>& observed, const Tuning& start) {
  if (!knob.name.ends_with("_us") || observed.front().model->key.is_exchange()) return true;
  constexpr double nudge = 0.01;
  Tuning nudged = start;
  nudged.*knob.field *= 1 + nudge;
  return !std::ranges::equal(log_errors(observed, start), log_errors(observed, nudged),
                             [](double a, double b) { return b - a < least_dependence * nudge; });
}

Tuning fit_tuning(const std::vector<Observed>& observed, const Tuning& start,
                  const std::vector<KnobSet>& free_sets) {
  std::vector<Knob> free;
  std::vector<FitParameter> parameters;
  for (const Knob& knob : knobs()) {
    if (!knob.set || std::ranges::count(free_sets, *knob.set) == 0) continue;
    if (!is_observable(knob, observed, start)) continue;
    const double widest =
        knob.name.find("tree") != std::string::npos ? widest_tree_move : widest_move;
    const double ceiling = knob.is_fraction() ? 1 / start.*knob.field : widest;
    free.push_back(knob);
    parameters.push_back({.low = -std::log(widest), .high = std::log(ceiling), .step = 1e-3});
  }
  const auto moved = [&](std::span<const double> logs) {
    Tuning tuning = start;
    for (std::size_t at = 0; at < free.size(); ++at) tuning.*free[at].field *= std::exp(logs[at]);
    return tuning;
  };
  const bool may_choose_badly = free_sets == std::vector{KnobSet::collective_net};
  const auto residuals = [&](std::span<const double> logs) {
    std::vector<double> errors = log_errors(observed, moved(logs));
    if (may_choose_badly) {
      for (double& error : errors) error *= error < 0 ? slow_row_weight : 1;
    }
    for (const double move : logs) errors.push_back(prior_weight * move);
    return errors;
  };
  Tuning fitted = moved(fit_least_squares(parameters, residuals, {.iterations = 60}));
  for (const Knob& knob : free)
    fitted.*knob.field = to_digits(fitted.*knob.field, parameter_digits);
  return fitted;
}

/// Starts from the fit that holds the parameters for one island, and then leaves those alone.
LibraryFit fit_library(const LibraryKey& key, const std::vector<Observed>& observed,
                       const std::vector<LibraryFit>& earlier) {
  const bool exchange = observed.front().model->key.is_exchange();
  const auto basis = std::ranges::find_if(earlier, [&](const LibraryFit& fit) {
    return !fit.between_islands && fit.library == (key.engine ? "nccl" : key.library);
  });
  std::vector<KnobSet> free_sets;
  if (key.engine) free_sets.push_back(KnobSet::engine);
  if (key.between_islands) {
    free_sets.push_back(exchange ? KnobSet::exchange_net : KnobSet::collective_net);
  } else if (basis == earlier.end()) {
    free_sets.push_back(exchange ? KnobSet::exchange : KnobSet::collective);
  }
  const Tuning& start = basis != earlier.end() ? basis->tuning : prior_tuning(key.library);
  LibraryFit fit{key.library, key.between_islands, fit_tuning(observed, start, free_sets)};
  for (const auto& [model, samples] : observed) {
    const std::vector<CostLine> lines = model->lines(fit.tuning);
    Series series = fit_series(model->key, cleaned(samples),
                               [&](double units) { return cheapest(lines, units).at(units); });
    for (double& factor : series.factors) factor = to_digits(factor, factor_digits);
    fit.series.push_back(std::move(series));
  }
  return fit;
}

}  // namespace

ClusterFit fit_from_priors(const std::vector<Sweep>& sweeps) {
  std::map<LibraryKey, std::vector<Observed>> libraries;
  for (const Sweep& sweep : sweeps) {
    // Grouped sends have no parameters of their own.
    if (sweep.operation.is_grouped_sends()) continue;
    auto model = model_operation(sweep.operation, GroupSet(*sweep.cluster, sweep.siblings));
    std::vector<Observed>& observed =
        libraries[{model->key.islands > 1, has_own_all_reduce(model->library), model->library}];
    auto same = std::ranges::find(observed, model->key, [](auto& o) { return o.model->key; });
    if (same == observed.end()) same = observed.insert(same, {std::move(model)});
    std::ranges::copy(sweep.samples(), std::back_inserter(same->samples));
  }
  ClusterFit fit{hardware_of(sweeps.front().cluster->spec())};
  for (const auto& [key, observed] : libraries)
    fit.libraries.push_back(fit_library(key, observed, fit.libraries));
  return fit;
}

}  // namespace rackcast
