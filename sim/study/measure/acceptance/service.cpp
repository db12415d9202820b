// Acceptance of the service: load tests, or failing those a simulation, held to the SLO.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/study/judge/judge.hpp"
#include "sim/study/measure/acceptance/check.hpp"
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
  int request_class = 0;
};

std::optional<ServedRequest> served_of(const RowReader& row, const TestedRequest& request) {
  constexpr auto failures = std::to_array<std::string_view>(
      {"rejected", "failed", "error", "timeout", "cancelled", "canceled", "aborted"});
  const double ttft = number_in(row, "ttft_ms").value_or(0);
  const double e2e = number_in(row, "e2e_ms").value_or(0);
  const auto is_length = [](double tokens) { return tokens >= 1 && tokens <= most_request_tokens; };
  if (!number_in(row, "arrival_s") || !is_length(request.input_tokens) ||
      !is_length(request.output_tokens) || ttft <= 0 || e2e < ttft ||
      (e2e == ttft && request.output_tokens > 1) ||
      std::ranges::count(failures, row.word("status")) > 0)
    return std::nullopt;
  return ServedRequest{.ttft = milliseconds(ttft),
                       .e2e = milliseconds(e2e),
                       .input_tokens = static_cast<std::int32_t>(request.input_tokens),
                       .output_tokens = static_cast<std::int32_t>(request.output_tokens)};
}

/// In order of arrival, from time 0.
std::vector<TestedRequest> requests_of(const Table& table,
                                       const std::vector<std::string>& classes) {
  std::vector<TestedRequest> requests;
  double first = HUGE_VAL;
  for (RowReader row(table); !row.at_end(); row.next()) {
    TestedRequest request{number_in(row, "arrival_s").value_or(-HUGE_VAL),
                          std::max(0.0, number_in(row, "input_tokens").value_or(0)),
                          std::max(0.0, number_in(row, "output_tokens").value_or(0))};
    request.served = served_of(row, request);
    if (!classes.empty()) {
      const auto found = std::ranges::find(classes, row.text("class"));
      if (found == classes.end())
        row.fail("class", "the SLO has limits by class, so each request needs one of: " +
                              join(classes, ", "));
      request.request_class = static_cast<int>(found - classes.begin());
    }
    first = std::min(first, number_in(row, "arrival_s").value_or(HUGE_VAL));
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
    const bool observed = verdict != nullptr && verdict->limits[index].observed;
    rows.push_back({to_text(limit) + when, TestRow::at_most, in_ms(limit.limit), "ms",
                    observed ? found(in_ms(*verdict->limits[index].observed)) : std::nullopt});
  }
}

void check_load_test(const Table& table, const ScenarioSpec& scenario, Duration length,
                     const std::string& when, TestRows& rows) {
  const std::string source = "measured: " + file_name(table.file);
  const std::vector<std::string> classes =
      std::ranges::any_of(scenario.slo.limits, &Limit::is_of_a_class)
          ? scenario.workload.class_names
          : std::vector<std::string>();
  const std::vector<TestedRequest> requests = requests_of(table, classes);
  if (requests.empty()) throw InputError({table.file}, "holds no request");
  check_offered_load(requests, scenario.workload, length, source, rows);
  const ServiceLevel level(scenario.slo, scenario.workload);
  Tally tally(level, classes.size());
  for (const TestedRequest& request : requests) {
    const Instant arrival = Instant{} + seconds(request.arrival_s);
    if (std::optional<ServedRequest> served = request.served) {
      served->arrival = arrival;
      served->request_class = request.request_class;
      tally.add(*served, level);
    } else {
      tally.add_rejection(arrival, request.request_class, Rejection::context, level);
    }
  }
  const Verdict verdict = check_tally(tally, level);
  add_verdict_rows(scenario.slo, &verdict, when, source, rows);
}

/// Null where neither the options nor the tables say how fast this GPU is. A profile describes its
/// own GPU alone, so another's would leave the sizing's prediction as it was.
Value delivered_profile(Measurements measurements, const MeasurementOptions& options,
                        const ClusterSpec& bought) {
  if (!options.profile.is_null()) {
    const Value* gpus = options.profile.find_path("kernels.gpus");
    const auto is_ours = [&](const auto& gpu) { return is_gpu_named(gpu.key, bought.gpu); };
    if (gpus == nullptr || std::ranges::none_of(gpus->entries(), is_ours)) return {};
    return options.profile;
  }
  std::vector<Measurements::File>& files = measurements.files;
  std::erase_if(files, std::not_fn(&Measurements::File::times_hardware));
  if (std::ranges::count(files, MeasurementKind::kernels, &Measurements::File::kind) == 0)
    return {};
  if (!measurements.cluster) measurements.cluster = bought;
  return fit_profile(std::move(measurements), options).profile;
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
  double fewest = max_cluster_gpus;
  for (RowReader row(table); !row.at_end(); row.next())
    fewest = std::min(fewest, number_in(row, "nodes_down").value_or(0));
  return static_cast<int>(std::max(0.0, fewest));
}

}  // namespace

void check_service(const Value& tests, ScenarioSpec scenario, const Measurements& measurements,
                   const MeasurementOptions& options, TestRows& rows) {
  scenario.slo = with_limit_on_waiting(scenario.slo, scenario.workload);
  const Value* stated = tests.find("load_test_s");
  const Duration length = stated != nullptr ? seconds(stated->as_number(0)) : least_load_test;
  const int nodes_down =
      tests.find("nodes_down") != nullptr ? tests.at("nodes_down").as_int(0, max_cluster_gpus) : 0;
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
  scenario.system.profile = nullptr;
  try {
    const Value profile = delivered_profile(measurements, options, scenario.system.cluster);
    if (!profile.is_null()) scenario.system.profile = std::make_shared<const Profile>(profile);
  } catch (const InputError&) {
    if (!failed) throw;
  }
  if (most_down < 0) check_by_simulation(scenario, 0, "", rows);
  if (nodes_down > 0) check_by_simulation(scenario, nodes_down, when(nodes_down), rows);
}

}  // namespace rackcast
