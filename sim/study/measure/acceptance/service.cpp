// Acceptance of the service: load tests, or failing those a simulation, held to the SLO.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/study/judge/judge.hpp"
#include "sim/study/measure/acceptance/rows.hpp"
#include "sim/study/measure/fit.hpp"
#include "sim/study/size/nodes_down.hpp"

namespace rackcast {
namespace {

/// Of the agreed load and length, what a load test must reach.
constexpr double least_test_share = 0.95;

struct TestedRequest {
  double arrival_s = 0;
  double input_tokens = 0;
  double output_tokens = 0;
  std::optional<ServedRequest> served;  ///< Unset where it failed, did not finish or is corrupt.
};

std::optional<ServedRequest> served_of(const DeliveredRow& row, const TestedRequest& request) {
  constexpr auto failures = std::to_array<std::string_view>(
      {"rejected", "failed", "error", "timeout", "cancelled", "canceled", "aborted"});
  const double ttft = row.number("ttft_ms").value_or(0);
  const double e2e = row.number("e2e_ms").value_or(0);
  const auto is_length = [](double tokens) { return tokens >= 1 && tokens <= most_request_tokens; };
  if (!row.number("arrival_s") || !is_length(request.input_tokens) ||
      !is_length(request.output_tokens) || ttft <= 0 || e2e < ttft ||
      (e2e == ttft && request.output_tokens > 1) ||
      std::ranges::count(failures, lower_case(row.text("status"))) > 0)
    return std::nullopt;
  return ServedRequest{.ttft = milliseconds(ttft),
                       .e2e = milliseconds(e2e),
                       .input_tokens = static_cast<std::int32_t>(request.input_tokens),
                       .output_tokens = static_cast<std::int32_t>(request.output_tokens)};
}

/// In order of arrival, from time 0.
std::vector<TestedRequest> requests_of(const Table& table) {
  std::vector<TestedRequest> requests;
  double first = HUGE_VAL;
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    const DeliveredRow row{&table, index};
    TestedRequest request{row.number("arrival_s").value_or(-HUGE_VAL),
                          std::max(0.0, row.number("input_tokens").value_or(0)),
                          std::max(0.0, row.number("output_tokens").value_or(0))};
    request.served = served_of(row, request);
    first = std::min(first, row.number("arrival_s").value_or(HUGE_VAL));
    requests.push_back(request);
  }
  for (TestedRequest& request : requests)
    request.arrival_s = std::max(0.0, request.arrival_s - first);
  std::ranges::stable_sort(requests, {}, &TestedRequest::arrival_s);
  return requests;
}

/// A queue that grows makes even the luckiest requests wait: this is the rise of the shortest TTFT
/// from the second quarter of the test to the last, as a share of the time between them.
double growth_of_queue(std::span<const TestedRequest> requests) {
  const double length = requests.back().arrival_s;
  std::array<double, 4> shortest{HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL};
  for (const TestedRequest& request : requests) {
    double& least = shortest.at(std::min(3, static_cast<int>(4 * request.arrival_s / length)));
    if (request.served) least = std::min(least, request.served->ttft.value);
  }
  const bool comparable = std::isfinite(shortest[1]) && std::isfinite(shortest[3]);
  return comparable ? std::max(0.0, shortest[3] - shortest[1]) / (length / 2) : 0;
}

/// Latencies count only if the test offered the agreed load for the agreed time.
void check_offered_load(std::span<const TestedRequest> requests, const Workload& workload,
                        Duration length, const std::string& source, TestRows& rows) {
  double inputs = 0;
  double outputs = 0;
  Duration busy;
  for (const TestedRequest& request : requests) {
    inputs += request.input_tokens;
    outputs += request.output_tokens;
    if (request.served) busy += request.served->e2e;
  }
  const double span = requests.back().arrival_s;
  const auto add = [&](const std::string& test, double required, const char* unit, double found) {
    rows.push_back(
        {test, TestRow::at_least, required * least_test_share, unit, Measured{found, source}});
  };
  const auto count = static_cast<double>(requests.size());
  const auto each_second = [&](double total) { return span > 0 ? total / span : 0; };
  if (workload.is_batch()) {
    add("requests sent", static_cast<double>(workload.requests), "requests", count);
    rows.push_back(
        {"time over which the batch is sent", TestRow::at_most, 1, "s", Measured{span, source}});
  } else {
    add("length of the load test", length.value, "s", span);
  }
  if (const auto rate = workload.offered_rate(); rate && !workload.is_batch()) {
    add("offered requests", *rate, "requests/s", each_second(count));
    add("offered input", *rate * workload.mean_input_tokens(), "tokens/s", each_second(inputs));
    add("offered output", *rate * workload.mean_output_tokens(), "tokens/s", each_second(outputs));
    constexpr double most_growth_percent = 1;
    rows.push_back({"growth of the queue", TestRow::at_most, most_growth_percent, "%",
                    Measured{span > 0 ? 100 * growth_of_queue(requests) : 0, source}});
    return;
  }
  add("mean input", workload.mean_input_tokens(), "tokens", inputs / count);
  add("mean output", workload.mean_output_tokens(), "tokens", outputs / count);
  if (workload.concurrency) {
    // Each client is either waiting for a reply or thinking.
    add("clients", *workload.concurrency, "clients",
        each_second((busy + workload.mean_think_time() * count).value));
  }
}

/// A null verdict is not measured. `when` is empty, or says that nodes are down.
void add_verdict_rows(const Slo& slo, const Verdict* verdict, const std::string& when,
                      const std::string& source, TestRows& rows) {
  const auto found = [&](double value) { return std::optional(Measured{value, source}); };
  rows.push_back({"failed or rejected requests" + when, TestRow::at_most,
                  100 * slo.rejections_allowed(), "%",
                  verdict != nullptr ? found(100 * verdict->rejected_share()) : std::nullopt});
  for (std::size_t index = 0; index < slo.limits.size(); ++index) {
    const Limit& limit = slo.limits[index];
    const auto observed = verdict != nullptr ? verdict->limits[index].observed : std::nullopt;
    rows.push_back({to_text(limit) + when, TestRow::at_most, in_ms(limit.limit), "ms",
                    observed ? found(in_ms(*observed)) : std::nullopt});
  }
}

void check_load_test(const Table& table, const ScenarioSpec& scenario, Duration length,
                     const std::string& when, TestRows& rows) {
  const std::string source = "measured: " + file_name(table.file);
  const std::vector<TestedRequest> requests = requests_of(table);
  if (requests.empty()) throw InputError({table.file}, "holds no request");
  check_offered_load(requests, scenario.workload, length, source, rows);
  const ServiceLevel level(scenario.slo, scenario.workload);
  Tally tally(level, 0);
  for (const TestedRequest& request : requests) {
    const Instant arrival = Instant{} + seconds(request.arrival_s);
    if (std::optional<ServedRequest> served = request.served) {
      served->arrival = arrival;
      tally.add(*served, level);
    } else {
      tally.add_rejection(arrival, Rejection::context, level);
    }
  }
  const Verdict verdict = check_tally(tally, level);
  add_verdict_rows(scenario.slo, &verdict, when, source, rows);
}

/// Null where neither the options nor the tables say how fast this GPU is. A profile describes its
/// own GPU alone, so another's would leave the sizing's prediction as it was.
Value delivered_profile(Measurements measurements, const MeasurementOptions& options,
                        const ClusterSpec& bought) {
  const auto has_bought_gpu = [&](const Value& profile) {
    const Value* gpus = profile.find_path("kernels.gpus");
    return gpus != nullptr && std::ranges::any_of(gpus->entries(), [&](const Value::Entry& entry) {
             return is_gpu_named(entry.key, bought.gpu);
           });
  };
  if (!options.profile.is_null())
    return has_bought_gpu(options.profile) ? options.profile : Value();
  std::erase_if(measurements.files, [](const Measurements::File& file) {
    return file.kind != MeasurementKind::kernels && file.kind != MeasurementKind::comm;
  });
  if (std::ranges::count(measurements.files, MeasurementKind::kernels, &Measurements::File::kind) ==
      0)
    return {};
  if (!measurements.cluster) measurements.cluster = bought;
  return fit(std::move(measurements), options);
}

void check_by_simulation(const ScenarioSpec& scenario, int nodes_down, const std::string& when,
                         TestRows& rows) {
  if (!scenario.system.profile) return add_verdict_rows(scenario.slo, nullptr, when, "", rows);
  std::optional<Verdict> worst;
  for (const ScenarioSpec& tried : with_nodes_down(scenario, nodes_down)) {
    Verdict verdict = judge(tried, make_plan(tried), {}, {.finds_sustained_rate = false}).verdict;
    if (!worst || (worst->met() &&
                   (!verdict.met() || verdict.tightest().ratio() > worst->tightest().ratio())))
      worst = std::move(verdict);
  }
  // A queue that grows makes the limit on waiting fail.
  add_verdict_rows(scenario.slo, &*worst, when, "simulated on the calibration", rows);
}

int nodes_down_in(const Table& table) {
  double fewest = table.rows.empty() ? 0 : max_cluster_gpus;
  for (std::size_t index = 0; index < table.rows.size(); ++index)
    fewest = std::min(fewest, DeliveredRow{&table, index}.number("nodes_down").value_or(0));
  return static_cast<int>(std::max(0.0, fewest));
}

}  // namespace

void check_service(const Value& tests, const ScenarioSpec& agreed, const Measurements& measurements,
                   const MeasurementOptions& options, TestRows& rows) {
  ScenarioSpec scenario = agreed;
  scenario.slo = with_limit_on_waiting(scenario.slo, scenario.workload);
  const Value* stated = tests.find("load_test_s");
  const Duration length = stated != nullptr ? seconds(stated->as_number(0)) : least_load_test;
  const int nodes_down =
      tests.find("nodes_down") != nullptr ? tests.at("nodes_down").as_int(0, 100) : 0;
  const auto when = [](int down) { return down > 0 ? " with " + nodes_down_text(down) : ""; };
  int most_down = -1;
  for (const Measurements::File& file : measurements.files) {
    if (file.kind != MeasurementKind::requests) continue;
    const int down = nodes_down_in(file.table);
    check_load_test(file.table, scenario, length, when(down), rows);
    most_down = std::max(most_down, down);
  }
  if (most_down >= nodes_down) return;

  // Tables that have already failed may not be fit to simulate on.
  const bool failed =
      std::ranges::any_of(rows, [](const TestRow& row) { return row.found && !row.passes(); });
  Value profile;
  try {
    profile = delivered_profile(measurements, options, scenario.system.cluster);
  } catch (const InputError&) {
    if (!failed) throw;
  }
  scenario.system.profile = profile.is_null() ? nullptr : std::make_shared<const Value>(profile);
  if (most_down < 0) check_by_simulation(scenario, 0, "", rows);
  if (nodes_down > 0) check_by_simulation(scenario, nodes_down, when(nodes_down), rows);
}

}  // namespace rackcast
