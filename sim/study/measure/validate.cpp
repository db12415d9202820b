#include "sim/study/measure/validate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/io/local_number.hpp"
#include "base/text.hpp"
#include "comm/fit/measurements.hpp"
#include "kernels/fit/measurements.hpp"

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

void validate_serving(Table& table, const std::vector<ServingRun>& runs, Holdout holdout,
                      const Progress& progress) {
  const ServingPredictions predictions = holdout == Holdout::none
                                             ? predict_runs(runs, {}, "simulating", progress)
                                             : ServingFit(runs, progress).predictions(holdout);
  std::vector<std::size_t> columns;
  for (const std::string metric : {"predicted_ttft_ms", "predicted_tpot_ms"}) {
    for (const char* end : {"", "_low", "_high"})
      columns.push_back(add_column(table, metric + end));
  }
  const std::size_t e2e = add_column(table, "predicted_e2e_ms");
  const std::size_t status = add_column(table, "status");
  for (std::size_t row = 0; row < runs.size(); ++row) {
    std::vector<std::string>& cells = table.rows[row];
    const auto& prediction = predictions[row];
    cells[status] = runs[row].plan ? "every request is rejected" : runs[row].reason;
    if (!prediction) continue;
    cells[status] = "ok";
    const auto write = [&](std::size_t first, Duration time, Band band) {
      for (const double factor : {1.0, band.low, band.high})
        cells[columns[first++]] = number_text(in_ms(time) * factor, predicted_digits);
    };
    write(0, prediction->ttft, prediction->bands.ttft);
    if (prediction->tpot) write(3, *prediction->tpot, prediction->bands.tpot);
    cells[e2e] = number_text(in_ms(prediction->e2e), predicted_digits);
  }
}

/// Replays the table's own arrivals and lengths.
void validate_requests(Table& table, const ServingRun& replay) {
  const RunResult result = run_benchmark(*replay.scenario, *replay.plan, {.keep_requests = true});
  const std::size_t arrival = table.column("arrival_s");
  std::vector<std::size_t> order(table.rows.size());
  for (std::size_t row = 0; row < order.size(); ++row) order[row] = row;
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return table.number(row, arrival); });
  const auto& records = result.outcome.metrics.records;
  if (records.size() != order.size())
    throw InputError(
        {table.file},
        "has rows that cannot be replayed (no tokens), or is cut by --where; remove those rows");

  const std::size_t ttft = add_column(table, "predicted_ttft_ms");
  const std::size_t e2e = add_column(table, "predicted_e2e_ms");
  const std::size_t status = add_column(table, "status");
  for (std::size_t id = 0; id < records.size(); ++id) {
    std::vector<std::string>& cells = table.rows[order[id]];
    cells[status] = records[id].rejected ? "rejected" : "ok";
    if (records[id].rejected) continue;
    cells[ttft] = number_text(in_ms(records[id].ttft), predicted_digits);
    cells[e2e] = number_text(in_ms(records[id].e2e), predicted_digits);
  }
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

}  // namespace

Validation validate(Measurements measurements, const MeasurementOptions& options, Holdout holdout) {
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
  for (auto& [kind, table, faults, conflicts] : measurements.files) {
    if (kind == MeasurementKind::kernels || kind == MeasurementKind::comm) misfit = "";
    if (holdout != Holdout::none && kind != MeasurementKind::serving) {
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
        const std::vector<ServingRun> runs =
            read_serving_runs(table, base, profile, options.progress);
        std::ranges::for_each(runs, note_use);
        validate_serving(table, runs, holdout, options.progress);
        break;
      }
      case MeasurementKind::requests: {
        const ServingRun run = read_request_run(table, base, profile);
        note_use(run);
        validate_requests(table, run);
        break;
      }
    }
    validation.errors.add(kind, table);
    warn_of_gaps(table, validation.warnings);
    validation.tables.push_back(std::move(table));
  }
  if (!misfit.value_or("").empty()) throw InputError("the profile " + *misfit);
  return validation;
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
