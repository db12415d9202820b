#include "kernels/fit/measurements.hpp"

#include <atomic>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "kernels/fit/rows.hpp"
#include "kernels/fit/table_fit.hpp"
#include "kernels/library.hpp"

namespace rackcast {
namespace {

using kernels::TableKey;

struct RowGroup {
  const Accelerator* gpu = nullptr;
  std::vector<kernels::Measurement> rows;
  kernels::TableFit fit;
};

using RowGroups = std::map<TableKey, RowGroup>;

RowGroups group_rows(const std::vector<Table>& tables, kernels::GpuNames& gpus) {
  RowGroups groups;
  for (const Table& table : tables) {
    kernels::RowReader reader(table, gpus);
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
      const std::optional<double> latency = reader.latency(i);
      if (!latency) continue;
      const kernels::Row row = reader.read(i);
      RowGroup& group = groups[row.key];
      group.gpu = row.gpu;
      group.rows.push_back({row.call, *latency});
    }
  }
  return groups;
}

/// The tables of one op, GPU, engine and type, each weighted by its rows.
struct ErrorSummary {
  std::size_t rows = 0;
  std::size_t validated_rows = 0;
  std::size_t left_out = 0;
  double error = 0;
  double physical_error = 0;

  void add(const RowGroup& group) {
    const kernels::CrossValidation& validation = group.fit.validation;
    const std::size_t weight = validation.rows > 0 ? group.rows.size() : 0;
    rows += group.rows.size();
    validated_rows += weight;
    left_out += validation.rows;
    error += validation.error * static_cast<double>(weight);
    physical_error += validation.physical_error * static_cast<double>(weight);
  }

  Value percent(double sum) const {
    if (validated_rows == 0) return {};
    return std::round(1e4 * sum / static_cast<double>(validated_rows)) / 100;
  }
};

Value summarise(const RowGroups& groups) {
  std::map<TableKey, ErrorSummary> summaries;
  for (const auto& [key, group] : groups)
    summaries[{key.op, key.gpu, key.engine, key.dtype}].add(group);
  Value list = Value::list();
  for (const auto& [key, summary] : summaries) {
    list.push(Value::map({{"op", kernels::model_of(key.op).name},
                          {"gpu", key.gpu},
                          {"engine", key.engine},
                          {"dtype", name_of(key.dtype)},
                          {"rows", summary.rows},
                          {"rows_left_out", summary.left_out},
                          {"physical_error_percent", summary.percent(summary.physical_error)},
                          {"cross_validated_error_percent", summary.percent(summary.error)}}));
  }
  return list;
}

/// Predicts rows, loading each chip's library and each table once.
class RowPredictor {
 public:
  explicit RowPredictor(const Value& fitted) : fitted_(fitted) {}

  Estimate predict(const kernels::Row& row) {
    auto known = estimators_.find(row.key);
    if (known == estimators_.end()) {
      const auto library = libraries_.try_emplace(row.gpu, *row.gpu, fitted_).first;
      known = estimators_.emplace(row.key, library->second.estimator(row.key)).first;
    }
    return known->second.measured(row.call);
  }

 private:
  const Value& fitted_;
  std::map<const Accelerator*, kernels::Library> libraries_;
  std::map<TableKey, kernels::Estimator> estimators_;
};

}  // namespace

bool is_kernel_table(const Table& table) {
  const std::optional<std::size_t> op = table.find_column("op");
  if (!op) return false;
  // Collective tables have an `op` too, and `bytes` like the copies, but they count their GPUs.
  const auto has = [&](std::string_view column) { return table.find_column(column).has_value(); };
  if (has("k") || has("heads") || has("expert_hidden")) return true;
  if (table.rows.empty()) return has("gpu") && has("engine") && !has("gpus") && !has("nodes");
  return std::ranges::any_of(table.rows, [&](const std::vector<std::string>& row) {
    return kernels::find_op(lower_case(row[*op])).has_value();
  });
}

Value fit_kernels(const std::vector<Table>& tables, const std::optional<Accelerator>& gpu,
                  const Progress& progress) {
  const Value no_profile;
  kernels::GpuNames gpus(gpu, no_profile);
  RowGroups groups = group_rows(tables, gpus);
  std::vector<RowGroups::value_type*> jobs;
  for (auto& entry : groups) jobs.push_back(&entry);
  std::atomic<std::size_t> done = 0;
  parallel_for(jobs.size(), [&](std::size_t job) {
    auto& [key, group] = *jobs[job];
    group.fit = kernels::fit_table(key, *group.gpu, group.rows);
    const std::size_t finished = ++done;
    if (progress) progress("fitting kernel tables", finished, jobs.size());
  });

  Value records = Value::list();
  for (const auto& [key, group] : groups) {
    records.push(Value::map({{"fit", write_record(group.fit.table)}}));
  }
  return Value::map({{"format", kernels::kernel_format},
                     {"gpus", gpus.datasheets()},
                     {"summary", summarise(groups)},
                     {"tables", std::move(records)}});
}

std::vector<RowEstimate> predict_kernels(const Table& table, const std::optional<Accelerator>& gpu,
                                         const Value& fitted) {
  kernels::GpuNames gpus(gpu, fitted);
  kernels::RowReader reader(table, gpus);
  RowPredictor predictor(fitted);
  std::vector<RowEstimate> answers(table.rows.size());
  for (std::size_t i = 0; i < answers.size(); ++i) {
    std::optional<kernels::Row> row;
    try {
      row = reader.read(i);
    } catch (const InputError& error) {
      answers[i].reason = error.what();
    }
    // A damaged profile is no fault of the row's, so its error is not caught.
    if (row) answers[i].estimate = predictor.predict(*row);
  }
  return answers;
}

}  // namespace rackcast
