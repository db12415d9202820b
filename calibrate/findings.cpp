#include "calibrate/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/math/least_squares.hpp"

namespace rackcast::bench {
namespace {

template <typename Rate>
void keep_best(Rate& best, Rate rate) {
  best = std::max(best, rate);
}

void note_rate(Findings& findings, const CollectiveTask& task, Duration time, const Stage& stage,
               int per_node, bool siblings) {
  const auto ranks = static_cast<int>(stage.groups.front().size());
  const Bandwidth bus = Bytes(bus_factor(task.op, ranks) * static_cast<double>(task.bytes)) / time;
  if (stage.group_nodes > 1) {
    // Only a send along a rail is sure to put all its bytes on the network.
    if (task.op != Collective::send_receive || ranks != stage.group_nodes) return;
    keep_best(findings.scale_out, bus * (siblings ? per_node : 1));
    keep_best(findings.fastest_rail, bus);
  } else if (task.op != Collective::all_reduce) {
    // A switch that reduces lets an all-reduce seem faster than the wire, so it is left out.
    keep_best(findings.scale_up, bus);
  } else {
    if (ranks == 2) keep_best(findings.pair, bus);
    if (ranks == per_node) keep_best(findings.whole_node, bus);
  }
}

/// Launch latency is left out: it tells of the host's cores rather than of the GPU.
void note_slow(Findings& findings, const Stage& stage, const Journal& journal) {
  std::map<std::string, std::vector<PeerTime>> peers;
  for (const Job& job : stage.jobs) {
    const auto* kernel = std::get_if<KernelTask>(&job.task);
    const std::optional<Duration> time = journal.find(stage, job);
    if (!time || (kernel != nullptr && op_of(*kernel).starts_with("launch"))) continue;
    peers[to_text(job)].push_back(
        {(kernel != nullptr ? "" : "link ") + journal.where(stage, job), *time});
  }
  for (const auto& [task, times] : peers)
    std::ranges::move(slower_than_peers(times, task), std::back_inserter(findings.slow));
}

}  // namespace

std::vector<std::string> slower_than_peers(std::span<const PeerTime> peers, std::string_view task) {
  constexpr double tolerated = 0.10;
  std::vector<std::string> lines;
  if (peers.size() < 2) return lines;
  for (const PeerTime& peer : peers) {
    std::vector<double> others;
    for (const PeerTime& other : peers) {
      if (&other != &peer) others.push_back(other.time.value);
    }
    const Duration usual = seconds(quantile(std::move(others), 0.5));
    const double excess = peer.time / usual - 1;
    if (excess <= tolerated) continue;
    lines.push_back(fmt::format("{} is {:.0f}% slower than its peers at {} ({} against {})",
                                peer.name, 100 * excess, task, to_text(peer.time), to_text(usual)));
  }
  return lines;
}

Findings findings_of(const Plan& plan, const Journal& journal, const Layout& layout) {
  Findings findings;
  for (const Stage& stage : plan.stages) {
    if (stage.is_survey) note_slow(findings, stage, journal);
    for (const Job& job : stage.jobs) {
      const std::optional<Duration> time = journal.find(stage, job);
      if (!time || std::holds_alternative<ExchangeTask>(job.task)) continue;
      if (const auto* task = std::get_if<CollectiveTask>(&job.task)) {
        note_rate(findings, *task, *time, stage, layout.per_node(), !job.group);
      } else if (const auto& kernel = std::get<KernelTask>(job.task);
                 kernel.kind == KernelKind::gemm) {
        keep_best(findings.math[kernel.shape.type], Flops(flops_of(kernel.shape)) / *time);
      } else if (kernel.kind == KernelKind::memory_copy) {
        keep_best(findings.memory, Bytes(kernel.bytes) / *time);
      }
    }
  }
  return findings;
}

}  // namespace rackcast::bench
