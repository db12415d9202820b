#include "calibrate/plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rackcast::bench {
namespace {

/// How long a plan runs, and nominal rates to pace it by. No result uses them.
struct Pace {
  Effort effort;
  Duration total_time;
  Duration collective_time;  ///< At most; the kernels get the rest.
  std::int64_t largest_message;
  std::int64_t survey_message;
  int finest_step;  ///< Between message sizes, in powers of two.
  Duration connect;
  Duration set_up;
  Bandwidth inside;
  Bandwidth across;
  std::set<ExchangeShape> exchanges;
};

Pace pace_of(bool is_gpu, bool quick) {
  const Effort brisk{milliseconds(0.5), milliseconds(5), milliseconds(60), 5, 30, 0.01};
  const Effort careful{milliseconds(2), milliseconds(40), milliseconds(300), 11, 100, 0.003};
  if (is_gpu) {
    return {.effort = quick ? brisk : careful,
            .total_time = seconds(quick ? 100 : 840),
            .collective_time = seconds(quick ? 60 : 540),
            .largest_message = std::int64_t{1} << 32,
            .survey_message = 1 << 28,
            .finest_step = quick ? 2 : 1,
            .connect = seconds(3),
            .set_up = milliseconds(30),
            .inside = gigabytes_per_second(300),
            .across = gigabytes_per_second(40)};
  }
  const Effort briefest{milliseconds(0.2), {}, milliseconds(10), 3, 9, 0.03};
  return {.effort = quick ? briefest : brisk,
          .total_time = seconds(quick ? 4 : 120),
          .collective_time = seconds(quick ? 2 : 60),
          .largest_message = quick ? 1 << 20 : 1 << 26,
          .survey_message = quick ? 1 << 22 : 1 << 26,
          .finest_step = quick ? 4 : 1,
          .connect = {},
          .set_up = milliseconds(10),
          .inside = gigabytes_per_second(2),
          .across = gigabytes_per_second(1)};
}

/// From `first` by `step` powers of two, and always `last` itself unless that is less.
template <typename Count>
std::vector<Count> doublings(Count first, Count last, int step = 1) {
  std::vector<Count> counts;
  for (Count count = first; count < last; count <<= step) counts.push_back(count);
  if (last >= first) counts.push_back(last);
  return counts;
}

/// Runs of `per_node` GPUs on runs of `nodes` nodes; siblings fill the first nodes first.
std::vector<Group> tile_groups(const Layout& layout, int nodes, int per_node) {
  std::vector<Group> groups;
  for (int first_node = 0; first_node + nodes <= layout.nodes(); first_node += nodes) {
    for (int first = 0; first + per_node <= layout.per_node(); first += per_node) {
      Group& group = groups.emplace_back();
      for (int i = 0; i < nodes * per_node; ++i)
        group.push_back((first_node + i / per_node) * layout.per_node() + first + i % per_node);
    }
  }
  return groups;
}

Duration collective_cost(const CollectiveTask& task, const Stage& stage, const Pace& pace) {
  constexpr Duration latency = microseconds(20);
  const auto ranks = static_cast<int>(stage.groups.front().size());
  const int per_node = ranks / stage.group_nodes;
  Bandwidth rate = stage.group_nodes == 1 ? pace.inside : pace.across;
  // A ring spreads its traffic over all the group's NICs; a send has one.
  if (task.op != Collective::all_to_all && task.op != Collective::send_receive) {
    rate = std::min(pace.inside, rate * per_node);
  }
  const Bytes wire(bus_factor(task.op, ranks) * static_cast<double>(task.bytes));
  return pace.set_up + expected_cost(latency + wire / rate, 1, pace.effort);
}

/// Charges a stage's connection to its jobs, for the estimate of the time left.
void spread_cost(Stage& stage, Duration extra) {
  for (Job& job : stage.jobs) job.cost += extra / static_cast<double>(stage.jobs.size());
}

Stage gpu_survey(const KernelScope& scope, const Layout& layout) {
  Stage stage{.name = "every GPU", .groups = tile_groups(layout, 1, 1), .is_survey = true};
  for (const KernelTask& task : plan_gpu_survey(scope)) {
    for (int gpu = 0; gpu < layout.gpus(); ++gpu) {
      stage.jobs.push_back({task, gpu, expected_cost(task, scope) / layout.gpus()});
    }
  }
  return stage;
}

/// Pairs the neighbours on each ring (a rail, or a node's GPUs): (0, 1), (2, 3), ... in round 0 and
/// (1, 2), (3, 4), ... in round 1. All pairs of a round run at once. Over the two rounds a slow GPU
/// or NIC shows with both of its neighbours, which tells it from them.
Stage link_survey(const Layout& layout, bool rails, int round, const Pace& pace) {
  Stage stage{.name = fmt::format("{} links, round {}", rails ? "rail" : "peer", round + 1),
              .group_nodes = rails ? 2 : 1,
              .is_survey = true};
  const int width = layout.per_node();
  const int length = rails ? layout.nodes() : width;
  if (length < round + 2) return stage;
  const CollectiveTask task{Collective::send_receive, pace.survey_message};
  for (int ring = 0; ring < layout.gpus() / length; ++ring) {
    const auto gpu = [&](int place) { return rails ? place * width + ring : ring * width + place; };
    for (int first = round; first + 1 < round + length; first += 2) {
      stage.jobs.push_back({task, static_cast<int>(stage.groups.size())});
      stage.groups.push_back({gpu(first), gpu((first + 1) % length)});
    }
  }
  spread_cost(stage, pace.connect + collective_cost(task, stage, pace));
  return stage;
}

Stage shared_kernels(const KernelScope& scope, const Layout& layout, Duration time) {
  Stage stage{.name = "kernels"};
  // Host ranks may share their cores, so more of them buy no more shapes.
  const int workers = scope.device.is_gpu ? layout.gpus() : 1;
  for (const KernelTask& task : plan_kernels(scope, time * workers)) {
    stage.jobs.push_back({task, std::nullopt, expected_cost(task, scope) / workers});
  }
  return stage;
}

/// From a decode step's few tokens to a prefill's thousands, with even and with uneven loads.
void add_exchanges(Stage& stage, int step, const Pace& pace) {
  constexpr int most_tokens = 4096;
  constexpr double uneven = 1.5;
  const auto ranks = static_cast<int>(stage.groups.front().size());
  for (const ExchangeShape& shape : pace.exchanges) {
    for (const int tokens : doublings(1, most_tokens, step + 1)) {
      for (const ExchangeTask& task : {ExchangeTask{shape, false, tokens},
                                       {shape, true, tokens},
                                       {shape, false, tokens, uneven},
                                       {shape, true, tokens, uneven}}) {
        const std::int64_t bytes = largest_part(task, ranks);
        if (bytes <= pace.largest_message)
          stage.jobs.push_back(
              {task, 0, collective_cost({Collective::all_to_all, bytes}, stage, pace)});
      }
    }
  }
}

/// The siblings' jobs come first, so that the other groups can then go to sleep.
Stage collective_stage(const Layout& layout, int nodes, int per_node, int step, const Pace& pace) {
  const int ranks = nodes * per_node;
  Stage stage{fmt::format("{} GPUs on {} nodes", ranks, nodes),
              tile_groups(layout, nodes, per_node), nodes};
  if (nodes == 1) stage.name = fmt::format("{} GPUs in a node", ranks);
  if (per_node == 1) stage.name = fmt::format("{} GPUs along a rail", ranks);
  for (const std::optional<int> group : {std::optional<int>(), std::optional(0)}) {
    if (!group && stage.groups.size() == 1) continue;
    for (const Collective op : all_collectives) {
      for (const std::int64_t bytes : doublings<std::int64_t>(256, pace.largest_message, step)) {
        const CollectiveTask task = sized_for(op, bytes, ranks);
        if (task.bytes > 0) stage.jobs.push_back({task, group, collective_cost(task, stage, pace)});
      }
    }
  }
  if (per_node == layout.per_node()) add_exchanges(stage, step, pace);
  spread_cost(stage, pace.connect);
  return stage;
}

/// The more group shapes a cluster has, the coarser the sizes must be to fit the time.
std::vector<Stage> collective_stages(const Layout& layout, const Pace& pace) {
  constexpr int coarsest_step = 4;
  for (int step = pace.finest_step;; ++step) {
    std::vector<Stage> stages;
    for (const int width : doublings(2, layout.per_node())) {
      stages.push_back(collective_stage(layout, 1, width, step, pace));
    }
    for (const int nodes : doublings(2, layout.nodes())) {
      stages.push_back(collective_stage(layout, nodes, 1, step, pace));
      if (layout.per_node() == 1) continue;
      stages.push_back(collective_stage(layout, nodes, layout.per_node(), step, pace));
    }
    if (cost_of(stages) <= pace.collective_time || step >= coarsest_step) return stages;
  }
}

}  // namespace

std::string to_text(const Job& job) {
  return std::visit([](const auto& task) { return to_text(task); }, job.task);
}

Plan make_plan(const PlanSettings& settings, const Layout& layout, const DeviceInfo& device,
               const std::vector<GemmType>& types) {
  Pace pace = pace_of(device.is_gpu, settings.quick);
  pace.exchanges = {settings.model_exchanges.begin(), settings.model_exchanges.end()};
  pace.exchanges.insert({7168, 256, 8});  // DeepSeek-V3's, which the acceptance tests ask for.
  for (std::int64_t* bytes : {&pace.largest_message, &pace.survey_message}) {
    while (*bytes > buffer_alignment && collective_scratch(*bytes, device) > device.usable) {
      *bytes /= 2;
    }
  }
  const KernelScope scope{device, types, settings.model_shapes, settings.quick, pace.effort};
  Plan plan{.effort = pace.effort,
            .survey_effort = pace.effort,
            .stages = {gpu_survey(scope, layout)},
            .largest_message = std::max(pace.largest_message, pace.survey_message)};
  if (device.is_gpu) plan.survey_effort.warm_up = milliseconds(500);
  for (const bool rails : {false, true}) {
    for (const int round : {0, 1}) {
      Stage stage = link_survey(layout, rails, round, pace);
      if (!stage.jobs.empty()) plan.stages.push_back(std::move(stage));
    }
  }
  std::vector<Stage> collectives = collective_stages(layout, pace);
  const Duration taken =
      std::min(cost_of(plan.stages) + cost_of(collectives), pace.collective_time);
  if (settings.kernels)
    plan.stages.push_back(shared_kernels(scope, layout, pace.total_time - taken));
  if (settings.collectives) std::ranges::move(collectives, std::back_inserter(plan.stages));
  return plan;
}

Duration cost_of(std::span<const Stage> stages) {
  Duration cost;
  for (const Stage& stage : stages)
    for (const Job& job : stage.jobs) cost += job.cost;
  return cost;
}

}  // namespace rackcast::bench
