#include "sim/study/measure/serving/serving_runs.hpp"

#include <fmt/core.h>

#include <atomic>

#include "base/io/row_reader.hpp"
#include "sim/study/measure/serving/open_settings.hpp"
#include "sim/study/measure/serving/row_scenario.hpp"

namespace rackcast {

bool is_serving_table(const Table& table) {
  return table.find_column("concurrency") || table.find_column("request_rate");
}

std::vector<ServingRun> read_serving_runs(const Table& table, const Value& base,
                                          const std::shared_ptr<const Profile>& profile,
                                          const Progress& progress) {
  for (const char* needed : {"model", "cluster"}) {
    const bool by_gpu = needed == std::string_view("cluster") && table.find_column("gpu");
    if (!table.find_column(needed) && !by_gpu && base.find(needed) == nullptr) {
      throw InputError({table.file}, std::string("does not say its ") + needed +
                                         "; give --scenario FILE with what the file leaves out");
    }
  }
  // The first row that loads. The rest share its context and its profile.
  std::optional<ScenarioSpec> first;
  std::vector<ServingRun> runs(table.rows.size());
  const RowScenarios rows(table, base);
  const auto read = [&](std::size_t row) {
    ServingRun& run = runs[row];
    run.place = {table.file, table.lines[row]};
    run.source = RowReader(table, row).text("source");
    for (const auto& [name, field] : {std::pair{"ttft_ms", &run.ttft},
                                      {"tpot_ms", &run.tpot},
                                      {"e2e_ms", &run.e2e},
                                      {"ttft_p50_ms", &run.ttft_median},
                                      {"tpot_p50_ms", &run.tpot_median},
                                      {"ttft_p99_ms", &run.ttft_tail},
                                      {"tpot_p99_ms", &run.tpot_tail}}) {
      const double time = RowReader(table, row).number(name).value_or(0);
      if (time > 0) *field = milliseconds(time);
      run.has_impossible_time = run.has_impossible_time || time < 0;
    }
    try {
      const auto load = [&](const Value& document) {
        ScenarioSpec scenario = read_scenario(document, first ? &*first : nullptr);
        if (profile) scenario.system.profile = profile;
        return scenario;
      };
      if (rows.leaves_settings_open(row)) {
        plan_with_open_settings(rows.document(row), RowReader(table, row), load, run);
      } else {
        run.scenario = load(rows.document(row));
        run.plan = make_plan(*run.scenario);
      }
      const int gpus = run.plan->gpus;
      if (const RowReader cells(table, row); cells.number("gpus").value_or(gpus) != gpus) {
        run.plan.reset();
        cells.fail(
            "gpus",
            fmt::format("the layout has {}; give the run's own in tp, pp, dp and replicas", gpus));
      }
    } catch (const InputError& error) {
      run.reason = error.what();
    } catch (const Infeasible& error) {
      run.reason = error.what();
    }
  };
  std::size_t next = 0;
  for (; !first && next < runs.size(); ++next) {
    read(next);
    first = runs[next].scenario;
  }
  std::atomic<std::size_t> done = next;
  parallel_for(runs.size() - next, [&](std::size_t row) {
    read(next + row);
    if (progress) progress("planning runs", ++done, runs.size());
  });
  return runs;
}

std::optional<ServingPrediction> predict(const ServingRun& serving, const EngineTiming* timing,
                                         std::optional<std::int64_t> requests,
                                         SimulationOptions options) {
  if (!serving.plan) return std::nullopt;
  Plan plan = *serving.plan;
  for (Pool& pool : plan.pools)
    pool.engine.timing = timing != nullptr ? *timing : pool.engine.timing;
  ScenarioSpec scenario{.system = serving.scenario->system,
                        .workload = serving.scenario->workload,
                        .seed = serving.scenario->seed};
  if (requests) scenario.workload.requests = *requests;
  const RunResult result = run_benchmark(scenario, plan, std::move(options));
  const auto& ttft = result.latency(Metric::ttft);
  if (!ttft) return std::nullopt;
  const auto count = static_cast<double>(result.outcome.metrics.requests.completed);
  return ServingPrediction{*ttft,
                           result.latency(Metric::tpot),
                           result.latency(Metric::itl),
                           *result.latency(Metric::e2e),
                           result.throughput().output_tokens,
                           result.bands,
                           result.kernel_band(),
                           result.outcome.front_end_time / count,
                           result.outcome.streams_met / count,
                           result.outcome.cold_start,
                           result.gpu_draw()};
}

}  // namespace rackcast
