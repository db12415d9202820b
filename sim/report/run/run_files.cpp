// A run's requests as CSV, and its timeline as a trace.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/io/table.hpp"
#include "base/text.hpp"
#include "sim/report/run/run_report.hpp"

namespace rackcast {
namespace {

std::string name_event(std::string_view what, int process, int thread, const std::string& name) {
  return fmt::format(R"({{"ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})",
                     what, process, thread, name);
}

std::string slice_event(std::string_view name, std::string_view category, int process, int thread,
                        Instant start, Instant end, const std::string& arguments = {}) {
  return fmt::format(
      R"({{"ph":"X","name":"{}","cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
      name, category, process, thread, static_cast<double>(start.ns) / 1e3,
      static_cast<double>(end.ns - start.ns) / 1e3, arguments);
}

/// Layers interleave a step's parts; the trace shows each part's sum as one slice.
void add_step(const StepSpan& step, int process, std::vector<std::string>& events) {
  const Instant end = step.start + step.cost.total();
  const char* kind = step.prompt_tokens == 0 ? "decode" : step.decodes == 0 ? "prefill" : "mixed";
  events.push_back(slice_event(
      kind, "step", process, step.stage, step.start, end,
      fmt::format(R"("decodes":{},"prompt_tokens":{})", step.decodes, step.prompt_tokens)));
  Instant at = step.start;
  for (std::size_t index = 0; index < part_count; ++index) {
    const auto part = static_cast<Part>(index);
    if (step.cost[part] == Duration()) continue;
    const bool collective = part == Part::tensor_collectives || part == Part::expert_exchange ||
                            part == Part::context_exchange;
    const Instant next = std::min(at + step.cost[part], end);
    events.push_back(slice_event(name_of(part), collective ? "collective" : "compute", process,
                                 step.stage, at, next));
    at = next;
  }
}

}  // namespace

void write_requests_csv(const RunResult& result, const TextSink& sink) {
  std::vector<std::string> endings;  // By class.
  endings.reserve(result.outcome.metrics.class_names.size());
  for (const std::string& name : result.outcome.metrics.class_names)
    endings.push_back("," + csv_line(std::array{name}));
  sink(std::string(requests_csv_header) + (endings.empty() ? "\n" : ",class\n"));
  result.outcome.metrics.records.for_each([&](const RequestRecord& record) {
    sink(fmt::format("{},{:.6f},{},{},", record.id, (record.arrival - Instant{}).value,
                     record.input_tokens, record.output_tokens));
    const std::string ending = endings.empty() ? "\n" : endings[record.request_class];
    if (record.rejected) return sink("rejected,,,,,,," + ending);
    const bool decodes = result.plan.pools.back().phase != Phase::prefill;
    const auto tpot =
        time_per_output_token(record.ttft, record.e2e, decodes ? record.output_tokens : 1);
    sink(fmt::format("completed,{},{},{},{:.3f},{:.3f},{},{:.3f}{}", record.replica,
                     record.reused_tokens, record.preemptions, in_ms(record.queued),
                     in_ms(record.ttft), tpot ? fmt::format("{:.3f}", in_ms(*tpot)) : "",
                     in_ms(record.e2e), ending));
  });
}

std::string timeline_json(const RunResult& result) {
  const Timeline& timeline = result.outcome.timeline;
  std::vector<std::string> events;
  const auto first_pool_replicas = static_cast<int>(result.plan.pools.front().replicas.size());
  std::set<std::pair<int, int>> named;
  for (const StepSpan& step : timeline.steps) {
    const int process = 1 + step.replica + (step.pool > 0 ? first_pool_replicas : 0);
    if (named.emplace(process, step.stage).second) {
      const Phase phase = result.plan.pools[step.pool].phase;
      const std::string role = phase == Phase::both ? "" : std::string(name_of(phase)) + " ";
      events.push_back(
          name_event("process", process, 0, fmt::format("{}replica {}", role, step.replica)));
      events.push_back(
          name_event("thread", process, step.stage, fmt::format("stage {}", step.stage)));
    }
    add_step(step, process, events);
  }

  // Transfers overlap, so each takes the first lane that is free.
  std::vector<TransferSpan> transfers = timeline.transfers;
  std::ranges::stable_sort(transfers, {}, &TransferSpan::start);
  std::vector<Instant> lanes;
  if (!transfers.empty()) events.push_back(name_event("process", 0, 0, "network"));
  for (const TransferSpan& transfer : transfers) {
    auto lane = std::ranges::find_if(lanes, [&](Instant free) { return free <= transfer.start; });
    if (lane == lanes.end()) lane = lanes.emplace(lane);
    *lane = transfer.end;
    events.push_back(
        slice_event(transfer.is_kv ? "kv transfer" : "pipeline send", "transfer", 0,
                    static_cast<int>(lane - lanes.begin()), transfer.start, transfer.end,
                    fmt::format(R"("from_gpu":{},"to_gpu":{},"bytes":{:.0f})", transfer.from_gpu,
                                transfer.to_gpu, transfer.size.value)));
  }
  return "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n" + join(events, ",\n") + "\n]}\n";
}

}  // namespace rackcast
