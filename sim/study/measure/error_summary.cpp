#include "sim/study/measure/error_summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/io/files.hpp"
#include "base/io/row_reader.hpp"
#include "base/math/least_squares.hpp"

namespace rackcast {
namespace {

constexpr std::size_t worst_rows_shown = 10;

/// With one decimal.
double error_percent(double share) { return std::round(share * 1000) / 10 + 0.0; }

double mean_of_sample(const std::vector<double>& sample) {
  return std::accumulate(sample.begin(), sample.end(), 0.0) / static_cast<double>(sample.size());
}

void keep_if_worst(ComparedValue value, std::vector<ComparedValue>& worst) {
  const auto miss = [](const ComparedValue& v) {
    return std::abs(std::log(v.predicted / v.measured));
  };
  const auto place = std::ranges::upper_bound(worst, miss(value), std::greater(), miss);
  worst.insert(place, std::move(value));
  if (worst.size() > worst_rows_shown) worst.pop_back();
}

/// A measured column, the start of its errors' fields, and the columns that `validate` added.
struct ScoredColumn {
  std::string measured;
  std::string prefix;
  std::string predicted = "predicted_" + measured;
  std::string low = predicted + "_low";
  std::string high = predicted + "_high";
};

/// `prefill_tp` stands for the dimension "pool": whether the run had two.
void score_rows(const Table& table, const std::vector<ScoredColumn>& metrics,
                const std::vector<std::string>& dimensions, ErrorGroups& groups,
                std::vector<ComparedValue>& worst) {
  const std::string file = file_name(table.file);
  for (RowReader row(table); !row.at_end(); row.next()) {
    // Runs from different sources are never pooled.
    std::string origin = row.text("source").empty() ? "" : row.word("source") + " ";
    if (row.has("held_out")) origin.insert(0, "without its " + row.word("held_out") + ", ");
    std::vector<GroupErrors*> members{&groups[{0, origin + "all", ""}]};
    for (std::size_t i = 0; i < dimensions.size(); ++i) {
      if (!row.has(dimensions[i])) continue;
      const bool pool = dimensions[i] == "prefill_tp";
      std::string value = row.word(dimensions[i]);
      if (pool) value = value.empty() ? "single" : "disaggregated";
      members.push_back(&groups[{i + 1, origin + (pool ? "pool" : dimensions[i]), value}]);
    }
    for (GroupErrors* group : members) {
      ++group->rows;
      group->predicted += row.text(metrics.front().predicted).empty() ? 0 : 1;
    }
    for (const ScoredColumn& metric : metrics) {
      const auto measured = row.number(metric.measured);
      const auto predicted = row.number(metric.predicted);
      if (!measured || !predicted || *measured <= 0) continue;
      const auto low = row.number(metric.low);
      const bool inside = low && *low <= *measured && *measured <= row.number(metric.high);
      keep_if_worst({file, table.lines[row.row()], metric.measured, *measured, *predicted}, worst);
      for (GroupErrors* group : members) {
        MetricErrors& errors = group->metrics[metric.prefix];
        errors.add(*predicted, *measured);
        errors.banded += low ? 1 : 0;
        errors.inside_band += inside ? 1 : 0;
      }
    }
  }
}

/// `label` names the rows, and `prefix` their statistics.
void score_request_rows(const Table& table, std::span<const std::size_t> rows,
                        const std::string& label, const std::string& prefix,
                        std::vector<ComparedValue>& statistics) {
  for (const std::string metric : {"ttft_ms", "e2e_ms", "tpot_ms"}) {
    std::vector<double> real;
    std::vector<double> simulated;
    for (const std::size_t row : rows) {
      const auto measured = RowReader(table, row).number(metric);
      const auto predicted = RowReader(table, row).number("predicted_" + metric);
      if (!measured || !predicted) continue;
      real.push_back(*measured);
      simulated.push_back(*predicted);
    }
    if (real.empty()) continue;
    const std::string name = prefix + metric;
    statistics.push_back(
        {label, {}, name + " mean", mean_of_sample(real), mean_of_sample(simulated)});
    for (const auto& [ending, share] : {std::pair{" p50", 0.5}, {" p90", 0.9}, {" p99", 0.99}})
      statistics.push_back(
          {label, {}, name + ending, quantile(real, share), quantile(simulated, share)});
  }
}

/// A session's first turn may have found caches that the table does not show, so the later ones
/// are scored by themselves too.
void score_requests(const Table& table, std::vector<ComparedValue>& statistics) {
  std::map<std::string, std::vector<std::size_t>> runs;
  for (RowReader row(table); !row.at_end(); row.next())
    runs[std::string(row.text("run"))].push_back(row.row());
  const std::size_t arrival = table.column("arrival_s");
  const auto session =
      table.find_column("session") ? table.find_column("session") : table.find_column("session_id");
  for (auto& [name, rows] : runs) {
    std::string label = file_name(table.file);
    if (runs.size() > 1) label += ", run " + name;
    score_request_rows(table, rows, label, "", statistics);
    if (!session) continue;
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return table.number(row, arrival); });
    std::set<std::string> seen;
    std::vector<std::size_t> later;
    for (const std::size_t row : rows) {
      const std::string& own = table.rows[row][*session];
      if (!own.empty() && !seen.insert(own).second) later.push_back(row);
    }
    score_request_rows(table, later, label, "later turns' ", statistics);
  }
}

Value describe_error_group(const ErrorGroups::value_type& entry) {
  const auto& [key, group] = entry;
  Value row = Value::map({{"by", std::get<1>(key)},
                          {"value", std::get<2>(key)},
                          {"rows", group.rows},
                          {"predicted", group.predicted}});
  for (const auto& [prefix, errors] : group.metrics) describe_errors(errors, prefix, row);
  return row;
}

Value describe_compared(const ComparedValue& value) {
  Value row = Value::map({{"file", value.file}});
  if (value.line) row.set("line", *value.line);
  return row.set("metric", value.metric)
      .set("measured", value.measured)
      .set("predicted", value.predicted)
      .set("error_pct", error_percent(value.predicted / value.measured - 1));
}

}  // namespace

void describe_errors(const MetricErrors& errors, const std::string& prefix, Value& row) {
  std::vector<double> sizes = errors.relative;
  for (double& size : sizes) size = std::abs(size);
  const bool none = sizes.empty();
  row.set(prefix + "mean_pct", none ? Value() : error_percent(mean_of_sample(sizes)));
  row.set(prefix + "median_pct", none ? Value() : error_percent(quantile(sizes, 0.5)));
  row.set(prefix + "bias_pct", none ? Value() : error_percent(quantile(errors.relative, 0.5)));
  if (errors.banded > 0)
    row.set(prefix + "in_band_pct", error_percent(1.0 * errors.inside_band / errors.banded));
}

void ErrorSummary::add(MeasurementKind kind, const Table& table) {
  if (kind == MeasurementKind::requests) {
    score_requests(table, requests);
  } else if (kind == MeasurementKind::serving) {
    score_rows(table,
               {{"ttft_ms", "ttft_"},
                {"tpot_ms", "tpot_"},
                {"e2e_ms", "e2e_"},
                {"ttft_p99_ms", "ttft_p99_"},
                {"tpot_p99_ms", "tpot_p99_"}},
               {"prefill_tp", "model", "cluster", "engine"}, serving, worst_rows);
  } else {
    score_rows(table, {ScoredColumn{"latency_us", "error_"}},
               {"op", "gpu", "cluster", "library", "dtype"}, latency, worst_rows);
  }
}

Value describe(const ErrorSummary& summary) {
  Value lists = Value::map();
  const auto add = [&](std::string_view name, const auto& rows, const auto& describe_row) {
    if (!rows.empty()) lists.set(name, Value::list_of(rows, describe_row));
  };
  add("latency", summary.latency, describe_error_group);
  add("serving", summary.serving, describe_error_group);
  add("requests", summary.requests, describe_compared);
  add("worst_rows", summary.worst_rows, describe_compared);
  return lists;
}

}  // namespace rackcast
