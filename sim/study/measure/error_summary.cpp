#include "sim/study/measure/error_summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/io/files.hpp"
#include "base/math/least_squares.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t worst_rows_shown = 10;

/// Looks a column up once, and reads as empty where the table lacks it.
class Column {
 public:
  Column(const Table& table, const std::string& name)
      : table_(&table), index_(table.find_column(name)) {}

  bool exists() const { return index_.has_value(); }
  std::string text(std::size_t row) const {
    return index_ ? lower_case(table_->rows[row][*index_]) : std::string();
  }
  std::optional<double> number(std::size_t row) const {
    return index_ ? table_->optional_number(row, *index_) : std::nullopt;
  }

 private:
  const Table* table_;
  std::optional<std::size_t> index_;
};

struct MetricColumns {
  std::string name;
  Column measured;
  Column predicted;
  Column low;
  Column high;
};

}  // namespace

void ErrorSummary::note_miss(const Table& table, std::size_t row, const std::string& metric,
                             double predicted, double measured) {
  const double size = std::abs(std::log(predicted / measured));
  if (worst_.size() == worst_rows_shown && size <= worst_.back().size) return;
  const Value entry = Value::map({{"file", file_name(table.file)},
                                  {"line", table.lines[row]},
                                  {"metric", metric},
                                  {"measured", measured},
                                  {"predicted", predicted},
                                  {"error_pct", percent(predicted / measured - 1)}});
  worst_.insert(std::ranges::upper_bound(worst_, size, std::greater(), &Miss::size), {size, entry});
  if (worst_.size() > worst_rows_shown) worst_.pop_back();
}

void ErrorSummary::add_rows(const Table& table, const std::vector<std::string>& metrics,
                            Groups& groups, const std::vector<std::string>& dimensions) {
  std::vector<MetricColumns> columns;
  for (const std::string& name : metrics) {
    const std::string predicted = "predicted_" + name;
    columns.push_back({name,
                       {table, name},
                       {table, predicted},
                       {table, predicted + "_low"},
                       {table, predicted + "_high"}});
  }
  std::vector<Column> by;
  by.reserve(dimensions.size());
  for (const std::string& name : dimensions)
    by.emplace_back(table, name == "pool" ? "prefill_tp" : name);
  // Runs from different sources are never pooled.
  const Column source(table, "source");

  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const std::string origin = source.text(row).empty() ? "" : source.text(row) + " ";
    std::vector<Group*> members{&groups[{0, origin + "all", ""}]};
    for (std::size_t i = 0; i < by.size(); ++i) {
      if (!by[i].exists()) continue;
      const std::string value = dimensions[i] != "pool"   ? by[i].text(row)
                                : by[i].text(row).empty() ? "single"
                                                          : "disaggregated";
      members.push_back(&groups[{static_cast<int>(i) + 1, origin + dimensions[i], value}]);
    }
    for (Group* group : members) {
      ++group->rows;
      group->predicted += columns.front().predicted.text(row).empty() ? 0 : 1;
    }
    for (const MetricColumns& metric : columns) {
      const auto measured = metric.measured.number(row);
      const auto predicted = metric.predicted.number(row);
      if (!measured || !predicted || *measured <= 0) continue;
      const auto low = metric.low.number(row);
      const bool inside = low && *low <= *measured && *measured <= metric.high.number(row);
      note_miss(table, row, metric.name, *predicted, *measured);
      for (Group* group : members) {
        Tally& tally = group->metrics[metric.name];
        tally.score.add(seconds(*predicted), seconds(*measured));
        tally.banded += low ? 1 : 0;
        tally.inside_band += inside ? 1 : 0;
      }
    }
  }
}

void ErrorSummary::add_requests(const Table& table) {
  for (const std::string metric : {"ttft_ms", "e2e_ms"}) {
    const Column measured(table, metric);
    const Column predicted(table, "predicted_" + metric);
    std::vector<double> real;
    std::vector<double> simulated;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      if (!measured.number(row) || !predicted.number(row)) continue;
      real.push_back(*measured.number(row));
      simulated.push_back(*predicted.number(row));
    }
    if (real.empty()) continue;
    for (const auto& [name, share] :
         {std::pair{"mean", 0.0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}}) {
      const auto statistic = [share = share](const std::vector<double>& sample) {
        return share > 0 ? quantile(sample, share)
                         : std::accumulate(sample.begin(), sample.end(), 0.0) /
                               static_cast<double>(sample.size());
      };
      requests_.push(
          Value::map({{"file", file_name(table.file)},
                      {"metric", metric + " " + name},
                      {"measured", statistic(real)},
                      {"predicted", statistic(simulated)},
                      {"error_pct", percent(statistic(simulated) / statistic(real) - 1)}}));
    }
  }
}

void ErrorSummary::add(MeasurementKind kind, const Table& table) {
  if (kind == MeasurementKind::requests) {
    add_requests(table);
  } else if (kind == MeasurementKind::serving) {
    add_rows(table, {"ttft_ms", "tpot_ms", "e2e_ms"}, serving_,
             {"pool", "model", "cluster", "engine"});
  } else {
    add_rows(table, {"latency_us"}, latency_, {"op", "gpu", "cluster", "library", "dtype"});
  }
}

Value ErrorSummary::describe() const {
  Value summary = Value::map();
  for (const auto& [name, groups] : {std::pair{"latency", &latency_}, {"serving", &serving_}}) {
    Value rows;
    for (const auto& [key, group] : *groups) {
      Value row = Value::map({{"by", std::get<1>(key)},
                              {"value", std::get<2>(key)},
                              {"rows", group.rows},
                              {"predicted", group.predicted}});
      for (const auto& [metric, tally] : group.metrics) {
        const std::string prefix =
            groups == &latency_ ? "error_" : metric.substr(0, metric.find('_') + 1);
        tally.score.describe(prefix, row);
        if (tally.banded > 0)
          row.set(prefix + "in_band_pct", percent(1.0 * tally.inside_band / tally.banded));
      }
      rows.push(row);
    }
    if (!rows.is_null()) summary.set(name, rows);
  }
  if (!requests_.is_null()) summary.set("requests", requests_);
  Value worst;
  for (const Miss& miss : worst_) worst.push(miss.row);
  if (!worst.is_null()) summary.set("worst_rows", worst);
  return summary;
}

}  // namespace rackcast
