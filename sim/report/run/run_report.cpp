#include "sim/report/run/run_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "sim/report/text_table.hpp"

namespace rackcast {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string count_text(std::int64_t count) { return with_commas(static_cast<double>(count)); }
std::string rate_text(double rate) {
  return rate >= 100 ? with_commas(std::round(rate)) : number_text(rate, 3);
}
std::string share_text(double share) { return fmt::format("{:.1f}%", 100 * share); }

class RunText {
 public:
  RunText(const ScenarioSpec& scenario, const RunResult& result, bool colour)
      : scenario_(scenario), result_(result), colour_(colour) {}

  std::string text() const {
    return verdict() + heading() + latency() + throughput() + slo() + memory() + time() + links() +
           trust();
  }

 private:
  std::string styled(std::string_view code, const std::string& text) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
  }
  std::string title(const std::string& text) const { return "\n" + styled("1", text) + "\n"; }
  std::string label(const Pool& pool) const {
    return pool.phase == Phase::both ? "" : std::string(name_of(pool.phase)) + ": ";
  }

  std::string verdict() const {
    return styled(result_.verdict.met() ? "32" : "31", printable(headline(result_))) + "\n\n";
  }

  std::string heading() const {
    const System& system = scenario_.system;
    std::string text =
        styled("1",
               fmt::format("{} ({}, {} KV) on {}: {} GPU{}, {} node{}",
                           printable(system.model.name), name_of(system.precisions.weights),
                           name_of(system.precisions.kv), printable(system.cluster.name),
                           count_text(result_.plan.gpus), result_.plan.gpus == 1 ? "" : "s",
                           count_text(result_.plan.nodes), result_.plan.nodes == 1 ? "" : "s")) +
        "\n";
    for (const Pool& pool : result_.plan.pools) {
      text += fmt::format("  {}{}; {} on {}\n", label(pool), to_text(pool.layout),
                          printable(pool.engine.name), printable(pool.gpu.name));
    }
    for (const std::string& line : result_.trace_summary) text += "  " + printable(line) + "\n";
    const Metrics& metrics = result_.outcome.metrics;
    const Counters& requests = metrics.requests;
    const bool is_steady = scenario_.workload.until_steady && !result_.verdict.saturated;
    return text + fmt::format("  {} requests in {}{}: {} completed, {} rejected, {} preemptions\n",
                              count_text(requests.arrived), to_text(metrics.span),
                              is_steady ? " after the ramp" : "", count_text(requests.completed),
                              count_text(requests.rejected()), count_text(requests.preemptions));
  }

  std::string latency() const {
    Rows rows{{"", "mean", "p50", "p90", "p99", "max", "80% band of the mean"}};
    const auto add = [&](const std::string& name, const std::optional<Spread>& spread,
                         const Band* band) {
      if (!spread) return;
      rows.push_back({name, to_text(spread->mean), to_text(spread->p50), to_text(spread->p90),
                      to_text(spread->p99), to_text(spread->max),
                      band != nullptr ? to_text(spread->mean * band->low) + " to " +
                                            to_text(spread->mean * band->high)
                                      : ""});
    };
    add("TTFT", result_.latency(Metric::ttft), &result_.bands.ttft);
    add("TPOT", result_.latency(Metric::tpot), &result_.bands.tpot);
    add("ITL", result_.latency(Metric::itl), nullptr);
    add("End to end", result_.latency(Metric::e2e), nullptr);
    for (std::size_t index = 0; index < result_.outcome.metrics.class_names.size(); ++index) {
      const std::string& name = result_.outcome.metrics.class_names[index];
      const Tally::ClassLatency& one = result_.outcome.metrics.measured.classes[index];
      add("TTFT, " + name, spread_of(one.ttft), nullptr);
      add("TPOT, " + name, spread_of(one.tpot), nullptr);
    }
    return title("Latency") + (rows.size() > 1 ? text_table(rows) : "  No request completed.\n");
  }

  std::string throughput() const {
    const RunOutcome& outcome = result_.outcome;
    const double output = result_.throughput().output_tokens;
    std::string text =
        title("Throughput") +
        fmt::format(
            "  {} output tokens/s ({} to {}), {} a GPU; {} input tokens/s; {} requests/s\n",
            rate_text(output), rate_text(output * result_.throughput_band.low),
            rate_text(output * result_.throughput_band.high), rate_text(output / result_.plan.gpus),
            rate_text(result_.throughput().input_tokens), rate_text(result_.throughput().requests));
    if (outcome.metrics.measured.reused_tokens > 0) {
      text += fmt::format("  {} of prompt tokens came from the cache\n",
                          share_text(static_cast<double>(outcome.metrics.measured.reused_tokens) /
                                     static_cast<double>(outcome.metrics.measured.input_tokens)));
    }
    if (const auto transfers = static_cast<double>(outcome.kv_transfers); transfers > 0) {
      text += fmt::format("  A KV hand-over moves {} in {} on average\n",
                          to_text(outcome.kv_transfer_bytes / transfers),
                          to_text(outcome.kv_transfer_time / transfers));
    }
    for (const PoolOutcome& pool : outcome.pools) {
      if (pool.static_padding_tokens == 0) continue;
      text += fmt::format("  {} of the computed tokens are padding of static batches\n",
                          share_text(static_cast<double>(pool.static_padding_tokens) /
                                     static_cast<double>(pool.decode_tokens + pool.prompt_tokens)));
    }
    return text;
  }

  std::string slo() const {
    const Verdict& verdict = result_.verdict;
    if (verdict.limits.empty()) return {};
    const auto time_text = [](const std::optional<Duration>& time) {
      return !time ? "-" : std::isfinite(time->value) ? to_text(*time) : "unbounded";
    };
    const bool has_steady = std::ranges::any_of(
        verdict.limits, [](const LimitCheck& check) { return check.steady.has_value(); });
    Rows rows{{"", "predicted", has_steady ? "steady state" : "", "limit", ""}};
    for (const LimitCheck& check : verdict.limits) {
      if (check.limit.implied && (check.met() || verdict.saturated)) continue;
      rows.push_back({to_text(check.limit), time_text(check.observed),
                      has_steady ? time_text(check.steady) : "", to_text(check.limit.limit),
                      check.met() ? "met" : "MISSED"});
    }
    std::string text = title("Service level") + text_table(rows);
    const std::vector<std::string> reasons = reasons_of(verdict, result_.plan);
    for (std::size_t index = 0; reasons.size() > 1 && index < reasons.size(); ++index)
      text += "  - " + reasons[index] + "\n";
    if (const LimitCheck* worst = verdict.tightest_in_a_window();
        worst != nullptr && verdict.met()) {
      text += fmt::format("  These are the figures of the worst window, from {} s\n",
                          rate_text(worst->window->start.value));
    }
    return text +
           fmt::format(
               "  {} of this run's requests are within all limits: a goodput of {} requests/s\n",
               share_text(result_.attainment), rate_text(result_.throughput().within_limits));
  }

  std::string memory() const {
    std::string text = title("Memory on the tightest GPU");
    for (std::size_t index = 0; index < result_.plan.pools.size(); ++index) {
      const Pool& pool = result_.plan.pools[index];
      const Memory& memory = pool.memory;
      text += fmt::format("  {}{} weights, {} activations and runtime, {} KV, of {}\n", label(pool),
                          to_text(memory.weights), to_text(memory.activations + memory.runtime),
                          to_text(memory.kv), to_text(memory.total));
      text += fmt::format("  KV holds {} tokens at {} each; {} used at the peak\n",
                          count_text(memory.kv_capacity_tokens), to_text(memory.kv_per_token),
                          share_text(result_.outcome.pools[index].peak_kv_share));
    }
    return text;
  }

  std::string time() const {
    constexpr int bar_width = 40;
    constexpr double least_share = 0.0005;
    std::string text;
    for (std::size_t index = 0; index < result_.plan.pools.size(); ++index) {
      const Cost& cost = result_.outcome.pools[index].time;
      if (cost.total() == Duration()) continue;
      const Pool& pool = result_.plan.pools[index];
      text += title("Where the time goes" +
                    (pool.phase == Phase::both ? "" : " in " + std::string(name_of(pool.phase))));
      std::vector<std::size_t> parts(part_count);
      std::iota(parts.begin(), parts.end(), 0);
      std::ranges::stable_sort(parts, std::greater(),
                               [&](std::size_t part) { return cost.parts.at(part); });
      for (const std::size_t part : parts) {
        const double share = cost.parts.at(part) / cost.total();
        if (share < least_share) continue;
        std::string name(name_of(static_cast<Part>(part)));
        std::ranges::replace(name, '_', ' ');
        text += "  " +
                std::string(trim(fmt::format("{:<19}{:>6}  {}", name, share_text(share),
                                             text_bar(share, bar_width)))) +
                "\n";
      }
    }
    return text;
  }

  std::string links() const {
    constexpr std::size_t shown = 3;
    if (result_.busiest_links.empty()) return {};
    Rows rows{{"", "carried", "busy"}};
    for (const LinkShare& link : result_.busiest_links) {
      if (rows.size() <= shown)
        rows.push_back({link.name, to_text(link.carried), share_text(link.utilisation)});
    }
    return title("Busiest links") + text_table(rows);
  }

  std::string trust() const {
    std::vector<std::string> shares;
    for (std::size_t i = 0; i < result_.standing_shares.size(); ++i) {
      if (result_.standing_shares.at(i) < 0.005) continue;
      shares.push_back(fmt::format("{:.0f}% {}", 100 * result_.standing_shares.at(i),
                                   name_of(static_cast<Standing>(i))));
    }
    if (shares.empty()) return {};
    return fmt::format(
        "\nSimulated, not measured. Kernel and collective time is {}.\nTail percentiles rest on "
        "less evidence than means.\n",
        join(shares, ", "));
  }

  const ScenarioSpec& scenario_;
  const RunResult& result_;
  bool colour_;
};

}  // namespace

std::string run_text(const ScenarioSpec& scenario, const RunResult& result, bool colour) {
  return RunText(scenario, result, colour).text();
}

void write_requests_csv(const RunResult& result, const TextSink& sink) {
  sink(std::string(requests_csv_header) + "\n");
  for (const RequestRecord& record : result.outcome.metrics.records) {
    sink(fmt::format("{},{:.6f},{},{},", record.id, (record.arrival - Instant{}).value,
                     record.input_tokens, record.output_tokens));
    if (record.rejected) {
      sink("rejected,,,,,,,\n");
      continue;
    }
    const bool decodes = result.plan.pools.back().phase != Phase::prefill;
    const auto tpot =
        time_per_output_token(record.ttft, record.e2e, decodes ? record.output_tokens : 1);
    sink(fmt::format("completed,{},{},{},{:.3f},{:.3f},{},{:.3f}\n", record.replica,
                     record.reused_tokens, record.preemptions, in_ms(record.queued),
                     in_ms(record.ttft), tpot ? fmt::format("{:.3f}", in_ms(*tpot)) : "",
                     in_ms(record.e2e)));
  }
}

}  // namespace rackcast
