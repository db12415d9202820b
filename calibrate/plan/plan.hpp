// Everything that a calibration will measure, in stages. All ranks derive the same plan.
#pragma once

#include <variant>

#include "calibrate/plan/kernel_plan.hpp"
#include "calibrate/plan/layout.hpp"
#include "comm/bench/collective_task.hpp"

namespace rackcast::bench {

struct Job {
  std::variant<KernelTask, CollectiveTask> task;
  /// The one group of its stage that runs it. Unset: a kernel goes to any one GPU, and a
  /// collective runs on all the groups at once.
  std::optional<int> group;
  Duration cost;  ///< Its expected share of the run's time.
};

std::string to_text(const Job& job);

struct Stage {
  enum class Kind : std::uint8_t { gpu_survey, link_survey, kernels, collectives };
  Kind kind = Kind::kernels;
  std::string name;
  std::vector<Group> groups;  ///< Disjoint and of one shape.
  int group_nodes = 1;
  std::vector<Job> jobs;

  bool is_survey() const { return kind == Kind::gpu_survey || kind == Kind::link_survey; }
  bool communicates() const { return kind == Kind::link_survey || kind == Kind::collectives; }
};

struct PlanSettings {
  bool quick = false;
  bool kernels = true;
  bool collectives = true;
  std::vector<WeightShape> model_shapes;
};

struct Plan {
  Effort effort;
  Effort survey_effort;       ///< Warms up until a GPU has reached its power limit.
  std::vector<Stage> stages;  ///< The surveys come first.
  std::int64_t largest_message = 0;
};

Plan make_plan(const PlanSettings& settings, const Layout& layout, const DeviceInfo& device,
               const std::vector<GemmType>& types);
Duration cost_of(const Stage& stage);
Duration cost_of(std::span<const Stage> stages);
/// Runs of `per_node` GPUs on runs of `nodes` nodes; siblings fill the first nodes first.
std::vector<Group> tile_groups(const Layout& layout, int nodes, int per_node);

}  // namespace rackcast::bench
