#include "calibrate/plan/plan_text.hpp"

#include <fmt/core.h>

#include "calibrate/recorder.hpp"

namespace rackcast::bench {
namespace {

/// One kind of a stage's measurements: how many, and the smallest and the largest.
struct Tally {
  int count = 0;
  std::map<double, std::string> sizes;

  void add(double size, std::string text) {
    ++count;
    sizes.emplace(size, std::move(text));
  }
  void add(std::int64_t bytes) {
    const auto size = static_cast<double>(bytes);
    add(size, bytes > 0 ? rackcast::to_text(Bytes(size)) : "");
  }
};

std::map<std::string, Tally> tally(const Stage& stage) {
  std::map<std::string, Tally> kinds;
  for (const Job& job : stage.jobs) {
    if (const auto* collective = std::get_if<CollectiveTask>(&job.task)) {
      const std::string company = job.group && !stage.is_survey()
                                      ? "alone"
                                      : fmt::format("{} groups at once", stage.groups.size());
      kinds[fmt::format("{}, {}", name_of(collective->op), company)].add(collective->bytes);
    } else if (const auto& task = std::get<KernelTask>(job.task);
               task.kind == KernelTask::Kind::gemm) {
      const auto [type, m, n, k, batch] = task.shape;
      kinds[fmt::format("gemm {}{}", traits_of(type).name, batch > 1 ? ", batched" : "")].add(
          flops_of(task.shape), fmt::format("{}x{}x{}", m, n, k));
    } else {
      kinds[std::string(op_of(task))].add(task.bytes);
    }
  }
  return kinds;
}

}  // namespace

void print_plan(const Plan& plan, const Layout& layout) {
  std::size_t rows = 0;
  for (const Stage& stage : plan.stages) {
    fmt::print("{} (about {})\n", stage.name, rough_time(cost_of(stage)));
    for (const auto& [kind, all] : tally(stage)) {
      fmt::print("{:7} {:36} {}{}\n", all.count, kind, all.sizes.begin()->second,
                 all.sizes.size() > 1 ? " to " + all.sizes.rbegin()->second : "");
    }
    rows += stage.jobs.size();
  }
  fmt::print("{} rows on {} x {} ranks, in about {}\n", rows, layout.nodes(), layout.per_node(),
             rough_time(cost_of(plan.stages)));
}

}  // namespace rackcast::bench
