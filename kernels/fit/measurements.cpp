#include "kernels/fit/measurements.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cmath>
#include <map>
#include <set>
#include <utility>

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
  std::array<std::string_view, precision_count> names;
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<Precision>(i));
  row.fail(name, fmt::format("unknown type '{}'; {}", cell, suggest(cell, names)));
}

/// Reads the columns that all ops have into `row`, and then the op's own.
Measurement read_call(Row& row, GpuNames& gpus) {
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
  // A preset is known to lack that arithmetic, where a user's own part may only not state it.
  if (!gpu->preset.empty() && is_serving_engine(row.key.engine))
    row.key.dtype = gpu->runs_as(row.key.dtype);
  if (!gpu->peak(row.key.dtype)) {
    row.fail("dtype",
             fmt::format("{} has no {} rate; give one under `peak:` in a cluster file's gpu",
                         gpu->name, name_of(row.key.dtype)));
  }
  return op->read(row);
}

/// Only a preset's rates are sure enough to judge a row by.
bool outruns_chip(const Row& row, const Measurement& measurement) {
  if (row.gpu->preset.empty() || row.gpu->architecture == "cpu") return false;
  const Timing timing =
      measurement.call->time_on(Chip(*row.gpu), row.key.op->starting_parameters());
  return 2 * measurement.latency < timing.measured_roofline;
}

struct RowGroup {
  const Accelerator* gpu = nullptr;
  std::vector<Measurement> rows;
  TableFit fit;
  std::optional<MeasuredRates> rates;
};

using RowGroups = std::map<TableKey, RowGroup>;

RowGroups group_rows(const std::vector<Table>& tables, GpuNames& gpus, FitStart start,
                     std::vector<LeftOutRow>& left_out) {
  RowGroups groups;
  for (const Table& table : tables) {
    // Without the column, every row would pass for one that was left empty.
    table.column("latency_us");
    for (Row row(table); !row.at_end(); row.next()) {
      const std::optional<double> latency = row.latency_us();
      if (!latency) {
        left_out.push_back({{table.file, table.lines[row.row()]}, "no latency_us"});
        continue;
      }
      Measurement measurement = read_call(row, gpus);
      measurement.latency = *latency;
      if (start == FitStart::shipped && outruns_chip(row, measurement)) {
        left_out.push_back({{table.file, table.lines[row.row()]},
                            "it is over twice as fast as the GPU's peak rates allow"});
        continue;
      }
      RowGroup& group = groups[row.key];
      group.gpu = row.gpu;
      group.rows.push_back(std::move(measurement));
    }
  }
  return groups;
}

std::vector<KernelErrors> errors_of(const RowGroups& groups) {
  std::vector<KernelErrors> all;
  TableKey last;
  for (const auto& [key, group] : groups) {
    const TableKey shared{key.op, key.gpu, key.engine, key.dtype};
    if (std::exchange(last, shared) != shared)
      all.push_back({key.op->name, key.gpu, key.engine, key.dtype});
    KernelErrors& errors = all.back();
    const std::size_t weight = group.fit.rows_left_out > 0 ? group.rows.size() : 0;
    errors.rows += group.rows.size();
    errors.rows_left_out += group.fit.rows_left_out;
    errors.validated_rows += weight;
    errors.error_sum += group.fit.error * static_cast<double>(weight);
    errors.median_error_sum += group.fit.median_error * static_cast<double>(weight);
    errors.physical_error_sum += group.fit.physical_error * static_cast<double>(weight);
  }
  return all;
}

/// A line for each op and type that was measured on a GPU, and one for all its other ops.
std::vector<ProfileEffect> effects_of(const RowGroups& groups) {
  using Basis = ProfileEffect::Basis;
  std::map<std::string, std::vector<ProfileEffect>> by_gpu;
  std::map<std::string, ProfileEffect> others;
  for (const auto& [key, group] : groups) {
    if (!group.rates) continue;
    const MeasuredRates& rates = *group.rates;
    ProfileEffect effect{fmt::format("{}, {}", key.gpu, key.op->name),
                         is_serving_engine(key.engine) ? Basis::measured : Basis::rescaled};
    if (key.op->needs_dtype) effect.part += fmt::format(" in {}", name_of(key.dtype));
    std::vector<std::string> words{"from " + key.engine};
    for (const auto& [name, rate] :
         {std::pair{"math", rates.compute}, {"memory", rates.bandwidth}}) {
      if (!rate) continue;
      words.push_back(fmt::format("{} at {:.0f}%", name, 100 * *rate));
      if (std::abs(1 / *rate - 1) > std::abs(effect.change)) effect.change = 1 / *rate - 1;
    }
    effect.where = join(words, ", ");
    ProfileEffect& rest =
        others.try_emplace(key.gpu, key.gpu + ", every other kernel").first->second;
    if (key.op->chip_probes != nullptr && words.size() > 1 && rest.basis == Basis::shipped)
      rest = {rest.part, Basis::rescaled, effect.change, fmt::format("by its {}", key.op->name)};
    std::vector<ProfileEffect>& lines = by_gpu[key.gpu];
    const bool is_new = std::ranges::count(lines, effect.part, &ProfileEffect::part) == 0;
    if (is_new && (words.size() > 1 || effect.basis == Basis::measured)) lines.push_back(effect);
  }
  std::vector<ProfileEffect> all;
  for (auto& [gpu, lines] : by_gpu) {
    std::ranges::move(lines, std::back_inserter(all));
    all.push_back(others.at(gpu));
  }
  return all;
}

}  // namespace

bool is_kernel_table(const Table& table) {
  const std::optional<std::size_t> op = table.find_column("op");
  if (!op) return false;
  // Collective tables have an `op` too, and `bytes` like the copies, but they count their GPUs.
  const auto has = [&](std::string_view column) { return table.find_column(column).has_value(); };
  if (has("k") || has("heads") || has("expert_hidden") || has("streams")) return true;
  if (table.rows.empty()) return has("gpu") && has("engine") && !has("gpus") && !has("nodes");
  return std::ranges::any_of(table.rows, [&](const std::vector<std::string>& row) {
    return find_op(lower_case(row[*op])) != nullptr;
  });
}

std::optional<std::vector<std::string>> kernel_columns(const Table& table,
                                                       const std::optional<Accelerator>& gpu) {
  const Value no_profile;
  GpuNames gpus{gpu, no_profile};
  std::set<std::string, std::less<>> ops;
  Row row(table);
  try {
    for (; !row.at_end(); row.next()) {
      if (ops.emplace(row.text("op")).second) read_call(row, gpus);
    }
  } catch (const InputError&) {
    return std::nullopt;
  }
  return row.names_asked();
}

Value describe_kernel_errors(const KernelErrors& errors) {
  const auto percent = [&](double sum) -> Value {
    if (errors.validated_rows == 0) return {};
    return std::round(1e4 * sum / static_cast<double>(errors.validated_rows)) / 100;
  };
  return Value::map({{"op", errors.op},
                     {"gpu", errors.gpu},
                     {"engine", errors.engine},
                     {"dtype", name_of(errors.dtype)},
                     {"rows", errors.rows},
                     {"rows_left_out", errors.rows_left_out},
                     {"physical_error_percent", percent(errors.physical_error_sum)},
                     {"cross_validated_error_percent", percent(errors.error_sum)},
                     {"cross_validated_median_percent", percent(errors.median_error_sum)}});
}

FittedSection<KernelErrors> fit_kernels(const std::vector<Table>& tables,
                                        const std::optional<Accelerator>& gpu,
                                        const Progress& progress, FitStart start) {
  const Value no_profile;
  GpuNames gpus{gpu, no_profile};
  std::vector<LeftOutRow> left_out;
  RowGroups groups = group_rows(tables, gpus, start, left_out);
  if (groups.empty() && !left_out.empty())
    throw InputError(left_out.front().place, "no row can be fitted: " + left_out.front().reason);
  std::atomic<std::size_t> done = 0;
  parallel_for(groups.size(), [&](std::size_t job) {
    auto& [key, group] = *std::next(groups.begin(), static_cast<std::ptrdiff_t>(job));
    group.fit = fit_table(key, *group.gpu, group.rows);
    if (start == FitStart::shipped) group.rates = Library(*group.gpu, {}).rates_of(key, group.rows);
    if (progress) progress("fitting kernel tables", ++done, groups.size());
  });

  Value datasheets = Value::map();
  for (const auto& [name, sheet] : gpus.known) {
    if (sheet) datasheets.set(name, describe(*sheet));
  }
  const auto record = [](const RowGroups::value_type& entry) {
    Value item = Value::map({{"fit", write_record(entry.second.fit.table)}});
    return entry.second.rates ? item.set("rates", describe(*entry.second.rates)) : item;
  };
  const std::vector<KernelErrors> errors = errors_of(groups);
  return {Value::map({{"format", kernel_format},
                      {"gpus", std::move(datasheets)},
                      {"summary", Value::list_of(errors, describe_kernel_errors)},
                      {"tables", Value::list_of(groups, record)}}),
          errors, effects_of(groups), std::move(left_out)};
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
      call = read_call(row, gpus).call;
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
