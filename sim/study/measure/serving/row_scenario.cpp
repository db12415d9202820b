#include "sim/study/measure/serving/row_scenario.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/io/row_reader.hpp"
#include "base/text.hpp"
#include "sim/plan/engines/settings.hpp"
#include "sim/study/measure/serving/benchmarks.hpp"
#include "sim/workload/synthetic/lengths.hpp"
#include "sim/workload/workload.hpp"
#include "topologies/cluster_spec.hpp"
#include "topologies/gpu_identity.hpp"

namespace rackcast {
namespace {

using SettingColumn = RowScenarios::SettingColumn;

constexpr std::array layout_columns{
    "replicas", "tp", "pp", "cp", "cp_mode", "dp", "ep", "dcp", "redundant_experts"};

/// Calls `visit` with each such column's name and meaning.
void for_each_setting(const std::function<void(const std::string&, SettingColumn)>& visit) {
  for (const std::string pool : {"", "prefill", "decode"}) {
    const std::string prefix = pool.empty() ? "" : pool + "_";
    for (const char* key : layout_columns) visit(prefix + key, {0, pool, key, false});
    for (const std::string_view key : plain_engine_keys())
      visit(prefix + std::string(key), {0, pool, std::string(key), true});
  }
}

/// The cluster preset that is built on a GPU, by the preset's or the driver's name for it.
Value cluster_of_gpu(const Value& name) {
  std::string cluster = cluster_preset_for(name.as_text());
  for (const std::string_view preset : names_in(cluster_presets())) {
    if (cluster.empty() && load_cluster(preset).gpu.preset == lower_case(name.as_text()))
      cluster = preset;
  }
  if (cluster.empty())
    name.fail(in_quotes(name.as_text()) + " is not the GPU of the cluster, nor of any preset");
  Value found(cluster);
  found.set_place(name.place());
  return found;
}

class RowDocument {
 public:
  RowDocument(const Table& table, std::size_t row, const Value& base,
              std::span<const SettingColumn> settings)
      : table_(table), row_(row), document_(base.is_null() ? Value::map() : base) {
    document_.set_place({table.file, table.lines[row], {}});
    if (const auto reason = text("not_simulated"))
      throw InputError(document_.place(), reason->as_text());
    for (const char* key : {"model", "cluster", "engine"}) {
      if (const auto cell = text(key)) document_.set(key, *cell);
    }
    read_gpu();
    read_precision();
    read_release();
    declare_own_lengths(document_);
    read_settings(settings);
    read_redundancy();
    read_speculation();
    read_workload();
  }

  Value take() { return std::move(document_); }

 private:
  std::optional<Value> text(std::string_view name) const { return read_cell(name, false); }
  std::optional<Value> number(std::string_view name) const { return read_cell(name, true); }

  std::optional<Value> read_cell(std::string_view name, bool is_number) const {
    const auto column = table_.find_column(name);
    return column ? read_cell(*column, is_number) : std::nullopt;
  }

  std::optional<Value> read_cell(std::size_t column, bool is_number) const {
    const std::string& cell = table_.rows[row_][column];
    if (cell.empty()) return std::nullopt;
    const std::string& name = table_.columns[column];
    const bool counts = name.ends_with("_tokens") || name.ends_with("_size") ||
                        name.ends_with("_max") || name.ends_with("_min") || name == "concurrency" ||
                        name == "requests";
    Value value(cell);
    value.set_place(table_.place(row_, column));
    if (counts) value.refuse_grouping_point();
    if (!is_number) return value;
    value = table_.number(row_, column);
    value.set_place(table_.place(row_, column));
    return value;
  }

  void copy_number(std::string_view column, const std::string& path) {
    if (const auto cell = number(column)) document_.set_path(path, *cell);
  }

  void read_gpu() {
    const auto name = text("gpu");
    if (!name) return;
    if (const Value* cluster = document_.find("cluster")) {
      const Accelerator gpu = load_cluster(*cluster).gpu;
      const std::string folded = folded_name(name->as_text());
      if (folded == folded_name(gpu.name) || folded == folded_name(gpu.preset) ||
          (!gpu.preset.empty() && gpu_preset_for(name->as_text()) == gpu.preset))
        return;
      if (text("cluster")) name->fail("is not the GPU of the row's cluster, which has " + gpu.name);
    }
    document_.set("cluster", cluster_of_gpu(*name));
  }

  void read_precision() {
    std::optional<Value> kv = text("kv_dtype");
    if (const Value* stated = document_.find_path("precision.kv"); !kv && stated != nullptr)
      kv = *stated;
    if (const auto weights = text("precision")) document_.set("precision", *weights);
    if (!kv) return;
    Value map = document_.or_null("precision");
    if (!map.is_null() && !map.is_map()) map = Value::map({{"weights", map}});
    document_.set("precision", map.set("kv", *kv));
  }

  /// A version wins over the scenario's release, and that over a date.
  void read_release() {
    const auto word = [&](const char* name) { return text(name).value_or("").as_text(); };
    const EngineSpec engine(document_.or_null("engine"));
    const Value release = release_of_run(engine.scheduler(), word("engine_version"),
                                         engine.states("release") ? "" : word("date"));
    if (!release.is_null()) document_.set_path("engine.release", release);
  }

  void read_settings(std::span<const SettingColumn> settings) {
    const auto makes_two_pools = [&](const SettingColumn& setting) {
      return setting.pool == "prefill" && !setting.of_engine &&
             !table_.rows[row_][setting.column].empty();
    };
    const bool two_pools = document_.find_path("deployment.prefill") != nullptr ||
                           std::ranges::any_of(settings, makes_two_pools);
    for (const auto& [column, pool, key, of_engine] : settings) {
      const std::string& written = table_.rows[row_][column];
      const bool is_number = written.find_first_not_of("0123456789.,' ") == std::string::npos;
      const auto cell = read_cell(column, is_number);
      if (!cell) continue;
      if (!pool.empty() && !two_pools)
        cell->fail("is for a run with two pools; give the prefill pool's layout, as in prefill_tp");
      const std::string owner = pool.empty() && two_pools && !of_engine ? "decode" : pool;
      std::string path = owner.empty() ? "" : "deployment." + owner + ".";
      path += of_engine ? "engine." : owner.empty() ? "deployment." : "";
      document_.set_path(path + key, *cell);
    }
    if (const auto router = text("router")) document_.set_path("deployment.router", *router);
  }

  void read_speculation() {
    const auto drafts = number("draft_tokens");
    const auto length = number("acceptance_length");
    if (!drafts && !length) return;
    const Value* stated = document_.find_path("engine.speculation");
    Value speculation = stated != nullptr ? *stated : Value::map();
    speculation.set_place((drafts ? drafts : length)->place());
    if (drafts) speculation.set("draft_tokens", *drafts);
    if (length) {
      speculation.erase("acceptance");
      speculation.set("acceptance_length", *length);
    }
    document_.set_path("engine.speculation", speculation);
  }

  /// Columns such as input_median spell a distribution as a scenario does. `shared` tokens of each
  /// length are a prefix, which a scenario counts apart.
  void read_lengths(const std::string& name, double shared = 0) {
    const std::string key = name + "_tokens";
    Value spelled;
    const auto spell = [&](std::string_view part, const Value& tokens) {
      Value own(shared > 0 ? std::max(1.0, tokens.as_number() - shared) : tokens.as_number());
      own.set_place(tokens.place());
      spelled.set(part, own);
    };
    for (const std::string_view part : length_keys()) {
      if (const auto cell = number(name + "_" + std::string(part))) spell(part, *cell);
    }
    if (const auto nominal = number(key); nominal && spelled.is_null()) {
      const Value ratio = number("length_ratio").value_or(1);
      const double longest = std::round(nominal->as_number(1, 1e9));
      spell("min", std::max(1.0, std::floor(longest * ratio.as_number(0, 1))));
      spell("max", longest);
    }
    if (!spelled.is_null()) document_.set_path("workload." + key, spelled);
  }

  void read_workload() {
    const auto rate = number("request_rate");
    const auto concurrency = number("concurrency");
    if (rate && concurrency) {
      rate->fail(
          "a run is simulated at a rate or at a concurrency; keep the one that limited this run");
    }
    if (rate || concurrency) {
      // The row's load replaces the scenario's, whichever kind that is.
      Value workload = document_.or_null("workload");
      for (const char* key : {"rate", "concurrency", "schedule"}) workload.erase(key);
      if (concurrency) {
        for (const char* key : {"arrivals", "burstiness"}) workload.erase(key);
      }
      if (text("requests")) workload.erase("duration");
      workload.set(concurrency ? "concurrency" : "rate", concurrency ? *concurrency : *rate);
      document_.set("workload", workload);
    }
    copy_number("requests", "workload.requests");
    copy_number("warmup_requests", "workload.warmup");
    copy_number("burstiness", "workload.burstiness");
    const double shared = number("shared_prefix_tokens").value_or(0).as_number(0);
    if (shared > 0) {
      document_.set_path(
          "workload.system_prompt",
          Value::map({{"tokens", shared}, {"count", number("shared_prefix_count").value_or(1)}}));
    }
    read_lengths("input", shared);
    read_lengths("output");
    if (RowReader(table_, row_).flag("prompts_cached", false)) {
      const Workload workload = load_workload(document_.at("workload"));
      document_.set_path("workload.cached_tokens", workload.longest_input());
    }
    read_decoding();
  }

  /// `length_ratio` is an option of the clients' random data set, for which they ask for no
  /// sampling.
  void read_decoding() {
    const std::string dataset = lower_case(text("dataset").value_or("").as_text());
    const bool is_random = dataset.empty()
                               ? text("length_ratio").has_value()
                               : dataset.starts_with("random") || dataset.starts_with("generated");
    for (const auto& [key, if_random] : {std::pair{"text", "random"}, {"sampling", "greedy"}}) {
      const std::string path = std::string("workload.") + key;
      if (const auto cell = text(key)) document_.set_path(path, *cell);
      if (is_random && document_.find_path(path) == nullptr) document_.set_path(path, if_random);
    }
  }

  /// An ep that does not divide the experts can only have run with copies of some.
  void read_redundancy() {
    for (const char* pool : {"deployment", "deployment.prefill", "deployment.decode"}) {
      const Value* layout = document_.find_path(pool);
      if (layout == nullptr || layout->find("ep") == nullptr ||
          layout->find("redundant_experts") != nullptr)
        continue;
      const int ep = layout->at("ep").as_int(1, 1 << 20);
      if (ep == 1) continue;
      for (const FeedForward& ffn :
           blocks_of<FeedForward>(load_model(document_.at("model")).layers)) {
        if (ffn.experts % ep == 0) continue;
        document_.set_path(pool + std::string(".redundant_experts"), ep - ffn.experts % ep);
        break;
      }
    }
  }

  const Table& table_;
  std::size_t row_;
  Value document_;
};

}  // namespace

std::vector<std::string> run_columns() {
  std::vector<std::string> names{"model",
                                 "cluster",
                                 "gpu",
                                 "gpus",
                                 "precision",
                                 "kv_dtype",
                                 "engine",
                                 "engine_version",
                                 "date",
                                 "router",
                                 "draft_tokens",
                                 "acceptance_length",
                                 "concurrency",
                                 "request_rate",
                                 "burstiness",
                                 "requests",
                                 "input_tokens",
                                 "output_tokens",
                                 "length_ratio",
                                 "shared_prefix_tokens",
                                 "shared_prefix_count",
                                 "prompts_cached",
                                 "dataset",
                                 "text",
                                 "sampling",
                                 "warmup_requests",
                                 "not_simulated"};
  for (const std::string_view part : length_keys()) {
    for (const char* side : {"input", "output"}) names.push_back(fmt::format("{}_{}", side, part));
  }
  for_each_setting([&](const std::string& name, const SettingColumn&) { names.push_back(name); });
  return names;
}

RowScenarios::RowScenarios(const Table& table, const Value& base) : table_(table), base_(base) {
  for_each_setting([&](const std::string& name, SettingColumn setting) {
    const auto column = table.find_column(name);
    if (!column) return;
    setting.column = *column;
    settings_.push_back(std::move(setting));
  });
}

Value RowScenarios::document(std::size_t row) const {
  return RowDocument(table_, row, base_, settings_).take();
}

bool RowScenarios::leaves_settings_open(std::size_t row) const {
  const RowReader cells(table_, row);
  return base_.find("model") == nullptr &&
         (!cells.text("dataset").empty() || !cells.text("length_ratio").empty());
}

void declare_own_lengths(Value& document) {
  if (!EngineSpec(document.or_null("engine")).states("declared_output_tokens"))
    document.set_path("engine.declared_output_tokens", 0);
}

}  // namespace rackcast
