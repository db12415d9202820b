#include "kernels/fit/measurements.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "kernels/fit/table_fit.hpp"
#include "kernels/tables/library.hpp"

namespace rackcast {

using namespace kernels;

namespace {

/// Turns the names in a `gpu` column into accelerators, which live as long as it does.
struct GpuNames {
  /// `given` serves its own name, its preset's, and any name that nothing else serves. Next come
  /// the accelerators recorded in `fitted`, then the presets. Null for a name that nothing serves.
  const Accelerator* find(const std::string& name) {
    const auto [entry, is_new] = known.try_emplace(name);
    std::optional<Accelerator>& gpu = entry->second;
    if (is_new) {
      if (given && (name == key_name(given->name) || name == given->preset)) gpu = given;
      const Value* sheet = fitted.or_null("gpus").find(name);
      if (!gpu && sheet != nullptr) gpu = load_accelerator(*sheet);
      if (!gpu && find_embedded(gpu_presets(), name)) gpu = load_accelerator(name);
      if (!gpu) gpu = given;
    }
    return gpu ? &*gpu : nullptr;
  }

  const std::optional<Accelerator>& given;
  const Value& fitted;
  std::map<std::string, std::optional<Accelerator>> known;
};

Precision precision_of(const Row& row, std::string_view name) {
  const std::string cell = row.word(name);
  // A CPU's BLAS has no 16-bit product, so its 32-bit one stands for the chip's widest type.
  if (cell.empty() || cell == "fp32") return Precision::bf16;
  if (const std::optional<Precision> found = find_precision(cell)) return *found;
  std::vector<std::string_view> names;
  names.reserve(precision_count);
  for (std::size_t i = 0; i < precision_count; ++i)
    names.push_back(name_of(static_cast<Precision>(i)));
  row.fail(name, fmt::format("unknown type '{}'; {}", cell, suggest(cell, names)));
}

/// Reads the columns that all ops have into `row`, and then the op's own.
std::unique_ptr<Call> read_call(Row& row, GpuNames& gpus) {
  const std::string op_name = row.word("op");
  const Op* op = find_op(op_name);
  if (op == nullptr) {
    std::vector<std::string_view> names(all_ops().size());
    std::ranges::transform(all_ops(), names.begin(), &Op::name);
    row.fail("op", fmt::format("unknown op '{}'; {}", op_name, suggest(op_name, names)));
  }
  const std::string gpu_name = key_name(row.text("gpu"));
  const Accelerator* gpu = gpus.find(gpu_name);
  if (gpu == nullptr) {
    row.fail("gpu", fmt::format(
                        "unknown gpu '{}'; describe it in a cluster file and pass --cluster, or {}",
                        gpu_name, suggest(gpu_name, names_in(gpu_presets()))));
  }
  // A chip that a cluster file describes is found again under the name that the file gives it.
  row.key = {op, gpu_name == gpu->preset ? gpu_name : key_name(gpu->name),
             key_name(row.text("engine")), precision_of(row, "dtype"),
             precision_of(row, "kv_dtype")};
  row.gpu = gpu;
  if (op->needs_dtype && row.text("dtype").empty()) {
    row.fail("dtype", "the type is missing; give one such as bf16 or fp8");
  }
  if (row.key.engine.empty()) row.key.engine = "any";
  if (!gpu->peak(row.key.dtype)) {
    row.fail("dtype",
             fmt::format("{} has no {} rate; give one under `peak:` in a cluster file's gpu",
                         gpu->name, name_of(row.key.dtype)));
  }
  return op->read(row);
}

struct RowGroup {
  const Accelerator* gpu = nullptr;
  std::vector<Measurement> rows;
  TableFit fit;
};

using RowGroups = std::map<TableKey, RowGroup>;

RowGroups group_rows(const std::vector<Table>& tables, GpuNames& gpus) {
  RowGroups groups;
  for (const Table& table : tables) {
    // Without the column, every row would pass for one that was left empty.
    table.column("latency_us");
    for (Row row(table); !row.at_end(); row.next()) {
      const std::optional<double> latency = row.latency_us();
      if (!latency) continue;
      std::unique_ptr<Call> call = read_call(row, gpus);
      RowGroup& group = groups[row.key];
      group.gpu = row.gpu;
      group.rows.push_back({std::move(call), *latency});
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
    const CrossValidation& validation = group.fit.validation;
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
    list.push(Value::map({{"op", key.op->name},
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

}  // namespace

bool is_kernel_table(const Table& table) {
  const std::optional<std::size_t> op = table.find_column("op");
  if (!op) return false;
  // Collective tables have an `op` too, and `bytes` like the copies, but they count their GPUs.
  const auto has = [&](std::string_view column) { return table.find_column(column).has_value(); };
  if (has("k") || has("heads") || has("expert_hidden")) return true;
  if (table.rows.empty()) return has("gpu") && has("engine") && !has("gpus") && !has("nodes");
  return std::ranges::any_of(table.rows, [&](const std::vector<std::string>& row) {
    return find_op(lower_case(row[*op])) != nullptr;
  });
}

Value fit_kernels(const std::vector<Table>& tables, const std::optional<Accelerator>& gpu,
                  const Progress& progress) {
  const Value no_profile;
  GpuNames gpus{gpu, no_profile};
  RowGroups groups = group_rows(tables, gpus);
  std::vector<RowGroups::value_type*> jobs;
  for (auto& entry : groups) jobs.push_back(&entry);
  std::atomic<std::size_t> done = 0;
  parallel_for(jobs.size(), [&](std::size_t job) {
    auto& [key, group] = *jobs[job];
    group.fit = fit_table(key, *group.gpu, group.rows);
    const std::size_t finished = ++done;
    if (progress) progress("fitting kernel tables", finished, jobs.size());
  });

  Value datasheets = Value::map();
  for (const auto& [name, sheet] : gpus.known) {
    if (sheet) datasheets.set(name, describe(*sheet));
  }
  Value records = Value::list();
  for (const auto& [key, group] : groups) {
    records.push(Value::map({{"fit", write_record(group.fit.table)}}));
  }
  return Value::map({{"format", kernel_format},
                     {"gpus", std::move(datasheets)},
                     {"summary", summarise(groups)},
                     {"tables", std::move(records)}});
}

std::vector<RowEstimate> predict_kernels(const Table& table, const std::optional<Accelerator>& gpu,
                                         const Value& fitted) {
  GpuNames gpus{gpu, fitted};
  std::map<const Accelerator*, Library> libraries;
  std::map<TableKey, Estimator> estimators;
  std::vector<RowEstimate> answers;
  for (Row row(table); !row.at_end(); row.next()) {
    RowEstimate& answer = answers.emplace_back();
    std::unique_ptr<Call> call;
    try {
      call = read_call(row, gpus);
    } catch (const InputError& error) {
      answer.reason = error.what();
      continue;
    }
    // A damaged profile is no fault of the row's, so its error is not caught.
    auto known = estimators.find(row.key);
    if (known == estimators.end()) {
      const Library& library = libraries.try_emplace(row.gpu, *row.gpu, fitted).first->second;
      known = estimators.emplace(row.key, library.estimator(row.key)).first;
    }
    answer.estimate = known->second.measured(*row.key.op, *call);
  }
  return answers;
}

}  // namespace rackcast
