#include "sim/study/measure/serving/request_runs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/io/row_reader.hpp"
#include "base/text.hpp"
#include "sim/study/measure/serving/row_scenario.hpp"

namespace rackcast {
namespace {

std::size_t server_row(const Table& servers, const std::string& name, const Place& request) {
  const std::size_t column = servers.column("run");
  const auto is_named = [&](const std::vector<std::string>& row) { return row[column] == name; };
  if (const auto count = std::ranges::count_if(servers.rows, is_named); count != 1) {
    throw InputError(request, fmt::format("{} has {} rows for run {}, and needs one", servers.file,
                                          count, in_quotes(name)));
  }
  return std::ranges::find_if(servers.rows, is_named) - servers.rows.begin();
}

void plan_replay(const Table& requests, Value document,
                 const std::shared_ptr<const Profile>& profile, const ScenarioSpec* similar,
                 ServingRun& run) {
  Value stated = Value::map();
  for (const std::string key : {"text", "sampling", "cold_start"}) {
    if (const Value* value = document.find_path("workload." + key)) stated.set(key, *value);
  }
  declare_own_lengths(document);
  // The table's own requests replace this one.
  document.set("workload",
               Value::map({{"concurrency", 1}, {"input_tokens", 1}, {"output_tokens", 1}}));
  run.scenario = read_scenario(document, similar);
  run.scenario->workload = replay_of(requests, stated);
  if (profile) run.scenario->system.profile = profile;
  run.plan = make_plan(*run.scenario);
}

/// A run that names an `offload` back end but no size gets SGLang's default: twice the GPU's cache.
void assume_host_tier(ServingRun& run) {
  constexpr double over_gpu = 2;
  const Memory& memory = run.plan->pools.front().memory;
  const double tokens = over_gpu * static_cast<double>(memory.kv_capacity_tokens);
  const std::string size = fmt::format("{:.0f} GB", (memory.kv_per_token * tokens).value / 1e9);
  run.scenario->system.engine.set("kv_offload", size);
  run.plan = make_plan(*run.scenario);
  run.assumed = "kv_offload=" + size;
}

void add_measured_means(const Table& requests, ServingRun& run) {
  for (const auto& [name, field] : {std::pair{"ttft_ms", &run.ttft}, {"e2e_ms", &run.e2e}}) {
    Histogram sample;
    for (RowReader row(requests); !row.at_end(); row.next()) {
      if (const auto time = row.number(name); time > 0) sample.add(*time);
    }
    if (sample.count() > 0) *field = milliseconds(sample.mean());
  }
}

}  // namespace

bool is_servers_table(const Table& table) {
  return table.find_column("run") && table.find_column("model") &&
         !table.find_column("arrival_s") && !is_serving_table(table);
}

std::vector<std::string> server_columns() {
  std::vector<std::string> names = run_columns();
  names.insert(names.end(), {"offload", "users", "span_s", "other_records"});
  return names;
}

std::vector<RequestRun> read_request_runs(const Table& table, const std::optional<Table>& servers,
                                          const Value& base,
                                          const std::shared_ptr<const Profile>& profile) {
  if (base.find("model") == nullptr && !servers) {
    throw InputError({table.file},
                     "holds requests but not their server; give --scenario FILE with the model, "
                     "cluster and deployment, or a table with a row for each `run`");
  }
  std::map<std::string, std::size_t> numbers;
  std::vector<RequestRun> runs;
  for (RowReader row(table); !row.at_end(); row.next()) {
    const auto [found, is_new] = numbers.try_emplace(std::string(row.text("run")), runs.size());
    if (is_new) runs.emplace_back();
    runs[found->second].rows.push_back(row.row());
  }
  const std::size_t arrival = table.column("arrival_s");
  for (auto& [run, rows] : runs) {
    Table own{table.file, table.columns, {}, {}, table.decimal_comma, table.decimal_mark_known};
    for (const std::size_t row : rows) {
      own.rows.push_back(table.rows[row]);
      own.lines.push_back(table.lines[row]);
    }
    run.place = {table.file, runs.size() > 1 ? own.lines.front() : 0};
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return table.number(row, arrival); });
    const auto& first = runs.front().run.scenario;
    const ScenarioSpec* similar = first ? &*first : nullptr;
    if (servers) {
      const std::size_t row = server_row(*servers, own.rows.front()[own.column("run")], run.place);
      plan_replay(own, RowScenarios(*servers, base).document(row), profile, similar, run);
      const std::string offload = folded_name(RowReader(*servers, row).text("offload"));
      if (!offload.empty() && offload != "none" && run.plan->pools.front().tiers.empty())
        assume_host_tier(run);
    } else {
      plan_replay(own, base, profile, similar, run);
    }
    add_measured_means(own, run);
  }
  return runs;
}

}  // namespace rackcast
