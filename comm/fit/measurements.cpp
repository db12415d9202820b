#include "comm/fit/measurements.hpp"

#include <algorithm>
#include <cmath>

#include "base/math/least_squares.hpp"
#include "base/text.hpp"
#include "comm/fit/profile.hpp"
#include "comm/fit/rows.hpp"
#include "comm/network.hpp"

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

struct ClusterRows {
  Hardware hardware;
  std::map<LibraryKey, std::vector<Observed>> libraries;
};

double rounded(double number, int digits) { return *parse_number(number_text(number, digits)); }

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
  for (const Knob& knob : free) fitted.*knob.field = rounded(fitted.*knob.field, parameter_digits);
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
    Series series = fit_series(model->key, samples, model->lines(fit.tuning));
    for (double& factor : series.factors) factor = rounded(factor, factor_digits);
    fit.series.push_back(std::move(series));
  }
  return fit;
}

void add_sweep(const Sweep& sweep, std::map<std::string, ClusterRows>& clusters) {
  const GroupSet groups(*sweep.cluster, sweep.siblings);
  auto model = sweep.collective ? model_collective(*sweep.collective, groups, sweep.library)
                                : model_exchange(sweep.exchange, groups);
  ClusterRows& rows = clusters[sweep.cluster->spec().name];
  rows.hardware = hardware_of(sweep.cluster->spec());
  std::vector<Observed>& observed =
      rows.libraries[{model->key.islands > 1, has_own_all_reduce(model->library), model->library}];
  auto same = std::ranges::find(observed, model->key, [](auto& o) { return o.model->key; });
  if (same == observed.end()) same = observed.insert(same, {std::move(model)});
  for (const RowPoint& point : sweep.points) {
    same->samples.push_back(
        {point.size.value / same->model->key.unit_bytes, point.measured->value});
  }
}

CommErrors errors_of(const ClusterRows& rows, const LibraryFit& fit,
                     const std::vector<Observed>& observed) {
  const std::vector<double> errors = log_errors(observed, fit.tuning);
  double sum = 0;
  for (const double error : errors) sum += std::abs(std::expm1(error));
  return {rows.hardware.cluster, fit.library,
          fit.between_islands ? "over the network" : "inside a node or domain", errors.size(),
          rounded(100 * sum / static_cast<double>(errors.size()), factor_digits)};
}

}  // namespace

bool is_comm_table(const Table& table) {
  const auto has = [&](std::string_view column) { return table.find_column(column).has_value(); };
  return has("op") && has("gpus") && (has("bytes") || (has("tokens") && has("library")));
}

Value describe_comm_errors(const CommErrors& errors) {
  return Value::map({{"cluster", errors.cluster},
                     {"library", errors.library},
                     {"scope", errors.scope},
                     {"rows", errors.rows},
                     {"physical_error_percent", errors.physical_error_percent}});
}

FittedSection<CommErrors> fit_comm(const std::vector<Table>& tables,
                                   const std::optional<ClusterSpec>& cluster,
                                   const Progress& progress) {
  std::map<std::string, std::size_t> skipped;  // Rows that cannot be fitted, by their reason.
  std::map<std::string, ClusterRows> clusters;
  for (const Table& table : tables) {
    SweepTable read = read_sweeps(table, cluster);
    for (const auto& [row, reason] : read.unusable) ++skipped[reason];
    for (Sweep& sweep : read.sweeps) {
      const auto blank = std::erase_if(sweep.points, [](const RowPoint& p) { return !p.measured; });
      if (blank > 0) skipped["no latency_us"] += blank;
      if (!sweep.points.empty()) add_sweep(sweep, clusters);
    }
  }
  if (clusters.empty()) {
    const std::string why = skipped.empty() ? "it is empty" : skipped.begin()->first;
    throw InputError({tables.empty() ? "" : tables.front().file}, "no row can be fitted: " + why);
  }

  std::vector<CommErrors> errors;
  Value fits = Value::list();
  for (const auto& [name, rows] : clusters) {
    ClusterFit fit{rows.hardware};
    for (const auto& [key, observed] : rows.libraries) {
      fit.libraries.push_back(fit_library(key, observed, fit.libraries));
      errors.push_back(errors_of(rows, fit.libraries.back(), observed));
    }
    fits.push(describe_fit(fit));
    if (progress) progress("fitting collectives", fits.items().size(), clusters.size());
  }
  for (const auto& [reason, count] : skipped)
    errors.push_back({.scope = "left out: " + reason, .rows = count});
  const Value summary = Value::list_of(errors, describe_comm_errors);
  return {Value::map({{"format", comm_profile_format}, {"summary", summary}, {"clusters", fits}}),
          errors};
}

std::vector<RowEstimate> predict_comm(const Table& table, const std::optional<ClusterSpec>& cluster,
                                      const Value& fitted) {
  const SweepTable read = read_sweeps(table, cluster);
  std::vector<RowEstimate> answers(table.rows.size());
  for (const auto& [row, reason] : read.unusable) answers[row].reason = reason;
  std::map<const Cluster*, Network> networks;
  for (const Sweep& sweep : read.sweeps) {
    const Network& network =
        networks.try_emplace(sweep.cluster.get(), sweep.cluster, fitted).first->second;
    try {
      const Curve curve = sweep.collective
                              ? network.collective(*sweep.collective, sweep.siblings, sweep.library)
                              : network.exchange(sweep.exchange, sweep.siblings);
      for (const RowPoint& point : sweep.points) answers[point.row].estimate = curve.at(point.size);
    } catch (const std::runtime_error& refusal) {  // Cut off, or past the limit on a group's size.
      for (const RowPoint& point : sweep.points) answers[point.row].reason = refusal.what();
    }
  }
  return answers;
}

}  // namespace rackcast
