// A plan as --dry-run prints it.
#include <fmt/core.h>

#include "base/text.hpp"
#include "calibrate/recorder.hpp"

namespace rackcast::bench {
namespace {

/// The sizes of one kind of a stage's measurements, each with its text.
using Tally = std::multimap<double, std::string>;

std::map<std::string, Tally> tally(const Stage& stage) {
  std::map<std::string, Tally> kinds;
  const auto add_bytes = [&](const std::string& kind, std::int64_t bytes) {
    kinds[kind].emplace(bytes, bytes > 0 ? to_text(Bytes(bytes)) : "");
  };
  for (const Job& job : stage.jobs) {
    if (const auto* collective = std::get_if<CollectiveTask>(&job.task)) {
      const std::string company = job.group && !stage.is_survey
                                      ? "alone"
                                      : fmt::format("{} groups at once", stage.groups.size());
      add_bytes(fmt::format("{}, {}", name_of(collective->op), company), collective->bytes);
    } else if (const auto* exchange = std::get_if<ExchangeTask>(&job.task)) {
      kinds[fmt::format("{}, hidden {}, top {}", exchange->op(), exchange->shape.hidden,
                        exchange->shape.top_k)]
          .emplace(exchange->tokens, counted(exchange->tokens, "token"));
    } else if (const auto& task = std::get<KernelTask>(job.task); task.kind == KernelKind::gemm) {
      const auto [type, m, n, k, batch] = task.shape;
      kinds[fmt::format("gemm {}{}", traits_of(type).name, batch > 1 ? ", batched" : "")].emplace(
          flops_of(task.shape), fmt::format("{}x{}x{}", m, n, k));
    } else {
      add_bytes(std::string(op_of(task)), task.bytes);
    }
  }
  return kinds;
}

}  // namespace

void print_plan(const Plan& plan, const Layout& layout) {
  std::size_t rows = 0;
  for (const Stage& stage : plan.stages) {
    fmt::print("{} (about {})\n", stage.name, rough_time(cost_of({&stage, 1})));
    for (const auto& [kind, sizes] : tally(stage)) {
      const auto largest = sizes.lower_bound(sizes.rbegin()->first);
      fmt::print("{:7} {:36} {}{}\n", sizes.size(), kind, sizes.begin()->second,
                 largest == sizes.begin() ? "" : " to " + largest->second);
    }
    rows += stage.jobs.size();
  }
  fmt::print("{} rows on {} x {} ranks, in about {}\n", rows, layout.nodes(), layout.per_node(),
             rough_time(cost_of(plan.stages)));
}

}  // namespace rackcast::bench
