// Options, layouts and plans.
#include <algorithm>
#include <set>

#include "calibrate/recorder.hpp"
#include "calibrate/watchdog.hpp"
#include "cli/calibrate/options.hpp"
#include "tests/calibrate/fixtures.hpp"

namespace rackcast::bench {
namespace {

std::vector<GemmShape> gemms_in(const Plan& plan) {
  std::vector<GemmShape> shapes;
  for (const Stage& stage : plan.stages) {
    if (stage.name != "kernels") continue;
    for (const Job& job : stage.jobs) {
      const auto& task = std::get<KernelTask>(job.task);
      if (task.kind == KernelKind::gemm) shapes.push_back(task.shape);
    }
  }
  return shapes;
}

TEST(Options, BadOnesNameTheCause) {
  const auto refusal = [](const std::vector<std::string>& words) {
    return error_of([&] { parse_options(words); });
  };
  EXPECT_TRUE(contains(refusal({"--quick"}), "-o acme/"));
  EXPECT_TRUE(contains(refusal({"-o", "x", "--backend", "cdua"}), "cuda"));
  EXPECT_TRUE(contains(refusal({"-o", "x", "--timeout", "30"}), "--timeout"));
  EXPECT_TRUE(contains(refusal({"-o"}), "--output: 1 required DIR missing"));
  EXPECT_TRUE(contains(refusal({"-o", "x", "stray"}), "'stray'"));
  const Options options = parse_options({"--model=a", "--model", "b", "-ox", "--timeout", "2 min"});
  EXPECT_EQ(options.models.size(), 2);
  EXPECT_FALSE(options.settings.host_backend);
  EXPECT_EQ(options.settings.time_limit, seconds(120));
}

TEST(Layout, NumbersGpusByNodeHoweverRanksWereDealt) {
  const Layout layout(std::vector<std::string>{"b", "a", "b", "a"});
  EXPECT_EQ(layout.gpu_of(1), 2);
  EXPECT_EQ(layout.name_of_rank(2), "rank 2 (b:1)");
  EXPECT_TRUE(contains(error_of([] {
                         Layout(std::vector<std::string>{"a", "a", "b"});
                       }),
                       "a has 2 ranks and b has 1"));
}

TEST(Plan, GroupsCoverNodesRailsAndDoublingsAndNeverOverlap) {
  const Layout layout = layout_of(6, 8);
  std::set<std::pair<int, int>> shapes;
  for (const Stage& stage : plan_for(layout, {.kernels = false}).stages) {
    std::set<int> used;
    for (const Group& group : stage.groups) {
      std::set<int> nodes;
      for (const int gpu : group) {
        EXPECT_TRUE(used.insert(gpu).second && gpu < layout.gpus()) << stage.name;
        nodes.insert(gpu / 8);
      }
      EXPECT_EQ(nodes.size(), stage.group_nodes) << stage.name;
    }
    if (stage.is_survey) {
      EXPECT_EQ(used.size(), layout.gpus()) << stage.name;
    } else {
      shapes.emplace(stage.group_nodes, stage.groups.front().size());
    }
  }
  const std::set<std::pair<int, int>> expected{{1, 2}, {1, 4},  {1, 8}, {2, 2}, {2, 16},
                                               {4, 4}, {4, 32}, {6, 6}, {6, 48}};
  EXPECT_EQ(shapes, expected);
}

TEST(Plan, MessagesRunFrom256BytesToWhatMemoryAllows) {
  const auto range = [](std::int64_t usable) {
    DeviceInfo device = hopper();
    device.usable = usable;
    const Plan plan = make_plan({.kernels = false}, layout_of(1, 2), device, {GemmType::bf16});
    std::vector<Job> jobs = plan.stages.back().jobs;
    std::erase_if(jobs,
                  [](const Job& job) { return std::holds_alternative<ExchangeTask>(job.task); });
    return std::pair(std::get<CollectiveTask>(jobs.front().task).bytes,
                     std::get<CollectiveTask>(jobs.back().task).bytes);
  };
  EXPECT_EQ(range(50L << 30), std::pair(256L, 1L << 32));
  EXPECT_EQ(range(3L << 30), std::pair(256L, 1L << 30));
  EXPECT_EQ(sized_for(Collective::all_to_all, 1024, 6).bytes, 960);
  EXPECT_EQ(sized_for(Collective::all_gather, 256, 32).bytes, 0);
}

TEST(Plan, HoldsTheSweepsTheEdgesAndAModelsExactShapesOnce) {
  const PlanSettings settings{.quick = true, .model_shapes = shapes_of_models({"llama-3.1-70b"})};
  const std::vector<GemmShape> list = gemms_in(plan_for(layout_of(1, 1), settings));
  const std::set<GemmShape> shapes(list.begin(), list.end());
  EXPECT_EQ(shapes.size(), list.size());
  using enum GemmType;
  for (const GemmShape& shape :
       {GemmShape{fp8, 1, 1280, 8192}, GemmShape{bf16, 32, 8192, 3584},
        GemmShape{fp8, 8192, 9728, 3072}, GemmShape{fp8, 8192, 3072, 8448},
        GemmShape{bf16, 257, 4096, 4096}, GemmShape{bf16, 4096, 224, 4096},
        GemmShape{bf16, 4096, 333, 4096}, GemmShape{bf16, 4, 4096, 7168, 8}}) {
    EXPECT_TRUE(shapes.contains(shape)) << to_text(KernelTask{.shape = shape});
  }
  for (const GemmShape& shape : list) EXPECT_EQ(padded(shape), shape);
}

TEST(Plan, AimsAtTwoOrFifteenMinutesOnOneGpuAndOnSixteen) {
  std::size_t shapes = 0;
  for (const Layout& layout : {layout_of(1, 1), layout_of(2, 8)}) {
    const Plan quick = plan_for(layout, {.quick = true});
    EXPECT_NEAR(cost_of(quick.stages).value, 120, 30);
    EXPECT_NEAR(cost_of(plan_for(layout, {}).stages).value, 900, 90);
    EXPECT_GT(gemms_in(quick).size(), 2 * shapes);
    shapes = gemms_in(quick).size();
  }
}

TEST(Progress, TimeLeftFollowsThePaceSoFar) {
  EXPECT_EQ(time_left(seconds(100), {}, {}), seconds(100));
  EXPECT_NEAR(time_left(seconds(100), seconds(500), seconds(1000)).value, 200, 3);
}

TEST(Diagnosis, NamesTheSilentThenTheStuckAndSparesThePatient) {
  const Layout layout = layout_of(1, 3);
  const std::string idle(waiting);
  const std::string busy = "running all_reduce";
  using Answers = std::vector<std::string>;
  EXPECT_TRUE(contains(diagnose(layout, 0, Answers{busy, busy, {}}), "no answer from rank 2 "));
  EXPECT_EQ(diagnose(layout, 1, Answers{idle, busy, idle}),
            "rank 1 (node0:1) still running all_reduce");
  EXPECT_EQ(diagnose(layout, 0, Answers{idle, busy, idle}), "");
  EXPECT_TRUE(contains(diagnose(layout, 0, Answers{idle, idle, idle}), "each other"));
}

TEST(Exchanges, EveryCopyIsSentAndTheFirstRankGetsItsShare) {
  for (const int ranks : {1, 2, 8, 72, 1024}) {
    for (const int tokens : {1, 37, 4096}) {
      const ExchangeTask task{{2880, 128, 4}, false, tokens, 1.5};
      double to_first = 0;
      for (int from = 0; from < ranks; ++from) {
        to_first += copies_between(task, ranks, from, 0);
        if (from % 100 > 0) continue;
        int sent = 0;
        for (int to = 0; to < ranks; ++to) sent += copies_between(task, ranks, from, to);
        EXPECT_EQ(sent, 4 * tokens);
      }
      EXPECT_NEAR(to_first, (ranks > 1 ? 1.5 : 1) * 4 * tokens, 1);
      EXPECT_LE(2880 * to_first, static_cast<double>(largest_part(task, ranks)));
    }
  }
}

TEST(Exchanges, AModelsSizesArePlannedForWholeNodes) {
  const PlanSettings settings{
      .kernels = false, .model_exchanges = exchanges_of_models({"gpt-oss-120b", "llama-3.1-8b"})};
  std::set<std::pair<std::size_t, int>> planned;
  for (const Stage& stage : plan_for(layout_of(2, 8), settings).stages) {
    for (const Job& job : stage.jobs) {
      if (const auto* task = std::get_if<ExchangeTask>(&job.task))
        planned.emplace(stage.groups.front().size(), task->shape.hidden);
    }
  }
  EXPECT_EQ(planned, (decltype(planned){{8, 2880}, {8, 7168}, {16, 2880}, {16, 7168}}));
}

}  // namespace
}  // namespace rackcast::bench
