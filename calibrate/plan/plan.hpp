// Everything that a calibration will measure, in stages. All ranks derive the same plan.
#pragma once

#include <variant>

#include "calibrate/plan/kernel_plan.hpp"
#include "calibrate/plan/layout.hpp"
#include "comm/bench/exchange_task.hpp"

namespace rackcast::bench {

struct Job {
  std::variant<KernelTask, CollectiveTask, ExchangeTask> task;
  /// The one group of its stage that runs it. Unset: a kernel goes to any one GPU, and a
  /// collective runs on all the groups at once.
  std::optional<int> group;
  Duration cost;  ///< Its expected share of the run's time.
};

std::string to_text(const Job& job);

struct Stage {
  std::string name;
  std::vector<Group> groups;  ///< Disjoint and of one shape.
  int group_nodes = 1;
  bool is_survey = false;  ///< Each group runs the same jobs, so that the slow ones show.
  std::vector<Job> jobs;   ///< All kernels, or none.
};

struct PlanSettings {
  bool quick = false;
  bool kernels = true;
  bool collectives = true;
  std::vector<WeightShape> model_shapes;
  std::vector<ExchangeShape> model_exchanges;
};

struct Plan {
  Effort effort;
  Effort survey_effort;       ///< Warms up until a GPU has reached its power limit.
  std::vector<Stage> stages;  ///< The surveys come first.
  std::int64_t largest_message = 0;
};

Plan make_plan(const PlanSettings& settings, const Layout& layout, const DeviceInfo& device,
               const std::vector<GemmType>& types);
Duration cost_of(std::span<const Stage> stages);
/// As --dry-run shows it.
void print_plan(const Plan& plan, const Layout& layout);

}  // namespace rackcast::bench
