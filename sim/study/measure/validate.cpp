#include "sim/study/measure/validate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/io/local_number.hpp"
#include "base/text.hpp"
#include "comm/fit/measurements.hpp"
#include "kernels/fit/measurements.hpp"
#include "sim/study/measure/serving/request_runs.hpp"

namespace rackcast {
namespace {

constexpr int predicted_digits = 6;

/// The column's index; one left by an earlier validation is written over.
std::size_t add_column(Table& table, const std::string& name) {
  if (const auto known = table.find_column(name)) {
    for (auto& row : table.rows) row[*known].clear();
    return *known;
  }
  table.columns.push_back(name);
  for (auto& row : table.rows) row.emplace_back();
  return table.columns.size() - 1;
}

/// Predictions are written with a point, so the measurements beside them are too.
void use_decimal_points(Table& table) {
  if (!table.decimal_comma) return;
  for (std::vector<std::string>& row : table.rows) {
    for (std::string& cell : row) {
      const LocalNumber number(cell, DecimalMark::comma, false);
      if (number.within(-HUGE_VAL, HUGE_VAL) && parse_number(cell) != number.value())
        cell = number_text(number.value());
    }
  }
  table.decimal_comma = false;
}

void add_latencies(Table& table, const std::vector<RowEstimate>& answers) {
  const std::size_t predicted = add_column(table, "predicted_latency_us");
  const std::size_t standing = add_column(table, "standing");
  const std::size_t status = add_column(table, "status");
  for (std::size_t row = 0; row < answers.size(); ++row) {
    const auto& [estimate, reason] = answers[row];
    table.rows[row][status] = estimate ? "ok" : reason;
    if (!estimate) continue;
    table.rows[row][predicted] = number_text(in_us(estimate->time), predicted_digits);
    table.rows[row][standing] = name_of(estimate->standing);
  }
}

/// A column that `validate` adds to serving runs, after `predicted_`.
struct PredictedLatency {
  const char* name;
  Metric metric;
  Duration Spread::*statistic;
  Band ErrorBands::*band = nullptr;  ///< Gives two more columns, `_low` and `_high`.
};

constexpr auto predicted_latencies = std::to_array<PredictedLatency>({
    {"ttft_ms", Metric::ttft, &Spread::mean, &ErrorBands::ttft},
    {"tpot_ms", Metric::tpot, &Spread::mean, &ErrorBands::tpot},
    {"e2e_ms", Metric::e2e, &Spread::mean},
    {"ttft_p50_ms", Metric::ttft, &Spread::p50},
    {"ttft_p90_ms", Metric::ttft, &Spread::p90},
    {"ttft_p99_ms", Metric::ttft, &Spread::p99, &ErrorBands::ttft_tail},
    {"tpot_p50_ms", Metric::tpot, &Spread::p50},
    {"tpot_p90_ms", Metric::tpot, &Spread::p90},
    {"tpot_p99_ms", Metric::tpot, &Spread::p99, &ErrorBands::tpot_tail},
    {"itl_p99_ms", Metric::itl, &Spread::p99},
    {"e2e_p99_ms", Metric::e2e, &Spread::p99},
});

void add_predictions(Table& table, std::span<const ServingRun> runs,
                     std::span<const std::optional<ServingPrediction>> predictions) {
  const auto add = [&](const std::string& name, const auto& figure_of) {
    const std::size_t column = add_column(table, "predicted_" + name);
    for (std::size_t row = 0; row < runs.size(); ++row) {
      const std::optional<double> figure =
          predictions[row] ? figure_of(*predictions[row]) : std::optional<double>();
      if (figure) table.rows[row][column] = number_text(*figure, predicted_digits);
    }
  };
  for (const PredictedLatency& latency : predicted_latencies) {
    const auto add_scaled = [&](const char* ending, double Band::*end) {
      add(latency.name + std::string(ending), [&](const ServingPrediction& prediction) {
        const std::optional<Spread>& spread = prediction.latency(latency.metric);
        const double factor = end != nullptr ? prediction.bands.*latency.band.*end : 1;
        return spread ? std::optional(in_ms(*spread.*latency.statistic) * factor) : std::nullopt;
      });
    };
    add_scaled("", nullptr);
    if (latency.band == nullptr) continue;
    add_scaled("_low", &Band::low);
    add_scaled("_high", &Band::high);
  }
  add("output_tokens_per_s", [](const ServingPrediction& prediction) {
    return std::optional(prediction.output_tokens_per_s);
  });
  add("gpu_power_w", [](const ServingPrediction& prediction) {
    return prediction.gpu_draw ? std::optional(prediction.gpu_draw->value) : std::nullopt;
  });
  const std::size_t assumed = add_column(table, "predicted_with");
  const std::size_t status = add_column(table, "status");
  for (std::size_t row = 0; row < runs.size(); ++row) {
    table.rows[row][assumed] = runs[row].assumed;
    table.rows[row][status] = predictions[row] ? "ok"
                              : runs[row].plan ? "every request is rejected"
                                               : runs[row].reason;
  }
}

/// Replays the table's own requests.
void validate_requests(Table& table, std::span<const RequestRun> replays) {
  const std::size_t ttft = add_column(table, "predicted_ttft_ms");
  const std::size_t e2e = add_column(table, "predicted_e2e_ms");
  const std::size_t tpot = add_column(table, "predicted_tpot_ms");
  const std::size_t reused = add_column(table, "predicted_reused_tokens");
  const std::size_t assumed = add_column(table, "predicted_with");
  const std::size_t status = add_column(table, "status");
  const auto in_text = [](Duration time) { return number_text(in_ms(time), predicted_digits); };
  parallel_for(replays.size(), [&](std::size_t index) {
    const auto& [run, rows] = replays[index];
    const RunResult result = run_benchmark(*run.scenario, *run.plan, {.keep_requests = true});
    const std::vector<RequestRecord> records = result.outcome.metrics.records.all();
    if (records.size() != rows.size())
      throw InputError({table.file}, "has rows that cannot be replayed (no tokens); remove them");
    for (const RequestRecord& record : records) {
      std::vector<std::string>& cells = table.rows[rows[record.row >= 0 ? record.row : record.id]];
      cells[assumed] = run.assumed;
      cells[status] = record.rejected ? "rejected" : "ok";
      if (record.rejected) continue;
      cells[ttft] = in_text(record.ttft);
      cells[e2e] = in_text(record.e2e);
      cells[reused] = std::to_string(record.reused_tokens);
      if (const auto each = time_per_output_token(record.ttft, record.e2e, record.output_tokens))
        cells[tpot] = in_text(*each);
    }
  });
}

void warn_of_gaps(const Table& table, Warnings& warnings) {
  if (table.rows.empty()) return warnings.add(Warning::Kind::input, table.file + ": has no rows");
  const std::size_t status = table.column("status");
  const auto lacks = [&](const std::vector<std::string>& row) { return row[status] != "ok"; };
  const auto first = std::ranges::find_if(table.rows, lacks);
  if (first == table.rows.end()) return;
  warnings.add(Warning::Kind::input,
               fmt::format("{}: {} of {} rows have no prediction; the first, on line {}: {}",
                           table.file, std::ranges::count_if(table.rows, lacks), table.rows.size(),
                           table.lines[first - table.rows.begin()], (*first)[status]));
}

void add_table(MeasurementKind kind, Table table, Validation& validation) {
  validation.errors.add(kind, table);
  warn_of_gaps(table, validation.warnings);
  validation.tables.push_back(std::move(table));
}

/// `runs` are the rows of `tables`, one table after another.
void cross_validate(const std::vector<Table>& tables, const std::vector<ServingRun>& runs,
                    const std::vector<Holdout>& holdouts, const Progress& progress,
                    Validation& validation) {
  const ServingFit fit(runs, progress);
  for (const Holdout holdout : holdouts) {
    const ServingPredictions predictions = fit.predictions(holdout);
    for (std::size_t first = 0; Table table : tables) {
      const std::size_t count = table.rows.size();
      add_predictions(table, std::span(runs).subspan(first, count),
                      std::span(predictions).subspan(first, count));
      first += count;
      if (holdouts.size() > 1) {
        const std::size_t column = add_column(table, "held_out");
        for (auto& row : table.rows)
          row[column] = holdout_names.at(static_cast<std::size_t>(holdout));
      }
      add_table(MeasurementKind::serving, std::move(table), validation);
    }
  }
}

}  // namespace

Validation validate(Measurements measurements, const MeasurementOptions& options,
                    const std::vector<Holdout>& holdouts) {
  const Value document = options.profile.is_null() ? scenario_profile(options) : options.profile;
  std::optional<ClusterSpec> cluster = measurements.cluster;
  if (const Value* fitted = document.find("cluster"); fitted != nullptr && !cluster)
    cluster = load_cluster(*fitted);
  const auto gpu = cluster ? std::optional(cluster->gpu) : std::nullopt;
  const auto profile = document.is_null() ? nullptr : std::make_shared<const Profile>(document);
  const Value base = serving_base(options);

  Validation validation{.warnings = std::move(measurements.warnings)};
  // Why the profile applies to none of the servers so far; empty once it applies to anything.
  std::optional<std::string> misfit;
  const auto note_use = [&](const ServingRun& run) {
    if (run.plan && misfit != "") misfit = profile_misfit(run.scenario->system);
  };
  std::vector<Table> to_fit;
  std::vector<ServingRun> runs_to_fit;
  for (auto& [kind, table, faults, conflicts] : measurements.files) {
    if (kind == MeasurementKind::kernels || kind == MeasurementKind::comm) misfit = "";
    if (!holdouts.empty() && kind != MeasurementKind::serving) {
      throw InputError({table.file},
                       "--holdout is for serving runs; `rackcast fit` prints the cross-validated "
                       "error of kernels and collectives");
    }
    use_decimal_points(table);
    switch (kind) {
      case MeasurementKind::kernels:
        add_latencies(table, predict_kernels(table, gpu, document.or_null("kernels")));
        break;
      case MeasurementKind::comm:
        add_latencies(table, predict_comm(table, cluster, profile ? profile->comm.get() : nullptr));
        break;
      case MeasurementKind::serving: {
        std::vector<ServingRun> runs = read_serving_runs(table, base, profile, options.progress);
        std::ranges::for_each(runs, note_use);
        if (!holdouts.empty()) {
          std::ranges::move(runs, std::back_inserter(runs_to_fit));
          to_fit.push_back(std::move(table));
          continue;
        }
        add_predictions(table, runs, predict_runs(runs, {}, "simulating", options.progress));
        break;
      }
      case MeasurementKind::requests: {
        const auto replays = read_request_runs(table, measurements.servers, base, profile);
        for (const RequestRun& replay : replays) note_use(replay.run);
        validate_requests(table, replays);
        break;
      }
    }
    add_table(kind, std::move(table), validation);
  }
  if (!misfit.value_or("").empty()) throw InputError("the profile " + *misfit);
  if (!holdouts.empty())
    cross_validate(to_fit, runs_to_fit, holdouts, options.progress, validation);
  return validation;
}

std::vector<Holdout> read_holdouts(const Value& names) {
  std::vector<Holdout> holdouts;
  const std::string given = names.is_null() ? "none" : names.as_text();
  if (given == "none") return holdouts;
  for (const std::string_view name : split(given, ',')) {
    Value one(name);
    one.set_place(names.place());
    holdouts.push_back(static_cast<Holdout>(one.as_choice(holdout_names)));
  }
  return holdouts;
}

Table joined(const std::vector<Table>& tables) {
  Table all;
  for (const Table& table : tables) {
    // A name that one table repeats stays two columns.
    std::vector<std::size_t> places;
    for (const std::string& name : table.columns) {
      std::size_t place = 0;
      while (place < all.columns.size() &&
             (all.columns[place] != name || std::ranges::count(places, place) > 0))
        ++place;
      if (place == all.columns.size()) all.columns.push_back(name);
      places.push_back(place);
    }
    for (const auto& row : table.rows) {
      std::vector<std::string>& cells = all.rows.emplace_back(all.columns.size());
      for (std::size_t column = 0; column < row.size(); ++column)
        cells[places[column]] = row[column];
    }
  }
  for (auto& row : all.rows) row.resize(all.columns.size());
  return all;
}

}  // namespace rackcast
