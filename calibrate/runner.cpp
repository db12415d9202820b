#include "calibrate/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "calibrate/recorder.hpp"

namespace rackcast::bench {
namespace {

/// Enough to tell a wrong layout, and cheap beside the timing.
constexpr int checked_results = 8;
constexpr int thoroughly_checked_results = 256;
constexpr Effort token_effort{.least_samples = 1, .most_samples = 1};

Outcome run_watched(const Bench& bench, const KernelTask& task, const Effort& effort, int checked) {
  bench.watch.begin("running " + to_text(task));
  Outcome outcome = run_kernel(*bench.backend.device, task, effort, checked);
  if (outcome.kind == Outcome::Kind::wrong) outcome.note = bench.name() + ": " + outcome.note;
  return outcome;
}

Outcome run_watched(const Bench& bench, const Participants& who, const Job& job,
                    const Effort& effort) {
  bench.watch.begin("running " + to_text(job));
  if (const auto* task = std::get_if<ExchangeTask>(&job.task))
    return run_exchange(bench.backend, who, *task, effort, bench.name());
  return run_collective(bench.backend, who, std::get<CollectiveTask>(job.task), effort,
                        bench.name());
}

/// Unassigned jobs are dealt out in turn, so a resumed run is as even as a new one.
void run_kernel_stage(const Bench& bench, const Plan& plan, int index, const std::string& pending) {
  const Stage& stage = plan.stages[index];
  const int rank = bench.world.rank();
  const Effort& effort = stage.is_survey ? plan.survey_effort : plan.effort;
  int dealt = 0;
  for (int i = 0; i < std::ssize(stage.jobs); ++i) {
    if (pending[i] == '0') continue;
    const Job& job = stage.jobs[i];
    const int gpu = job.group ? *job.group : dealt++ % bench.layout.gpus();
    if (gpu != bench.layout.gpu_of(rank)) continue;
    const auto& task = std::get<KernelTask>(job.task);
    bench.watch.post(encode({index, i, rank, run_watched(bench, task, effort, checked_results)}));
  }
  bench.watch.meet();
}

/// The group that holds `gpu`; -1 where none does.
int group_of(const Stage& stage, int gpu) {
  for (int group = 0; group < std::ssize(stage.groups); ++group)
    if (std::ranges::count(stage.groups[group], gpu) > 0) return group;
  return -1;
}

void run_collective_stage(const Bench& bench, const Plan& plan, int index,
                          const std::string& pending) {
  const Stage& stage = plan.stages[index];
  const int rank = bench.world.rank();
  const int colour = group_of(stage, bench.layout.gpu_of(rank));
  bench.watch.begin("connecting " + stage.name);
  // NCCL registers the buffers that graphs use, so they must not move while it is connected.
  Device& device = *bench.backend.device;
  device.reserve(collective_scratch(plan.largest_message, device.info));
  const std::optional<Team> siblings = bench.world.split(colour < 0 ? -1 : 0, rank);
  const std::optional<Team> group = bench.world.split(colour, bench.layout.gpu_of(rank));
  const Communicator communicator = group ? bench.backend.connect(*group) : Communicator();
  bench.watch.meet();

  for (int i = 0; group && i < std::ssize(stage.jobs); ++i) {
    const Job& job = stage.jobs[i];
    if (pending[i] == '0' || job.group.value_or(colour) != colour) continue;
    const Participants who{*group, communicator, job.group ? *group : *siblings};
    const Outcome outcome = run_watched(bench, who, job, plan.effort);
    if (who.together.rank() == 0) bench.watch.post(encode({index, i, rank, outcome}));
  }
  bench.watch.meet();
  bench.watch.begin("disconnecting " + stage.name);
}

/// Shapes that end inside a tile and inside a block of scales, on every side.
std::vector<KernelTask> tasks_to_check(const std::vector<GemmType>& types) {
  std::vector<KernelTask> tasks{{.kind = KernelKind::memory_copy, .bytes = 2 * 1'000'016}};
  for (const AttentionShape& shape : {AttentionShape{3, 1, 150, 8, 2, 128}, {2, 70, 100, 4, 4, 64}})
    tasks.push_back({.kind = KernelKind::attention, .attention = shape});
  for (const GemmType type : types) {
    for (const GemmShape& shape :
         {GemmShape{type, 1, 2048, 1024}, GemmShape{type, 200, 1056, 1344},
          GemmShape{type, 512, 1024, 2048}, GemmShape{type, 5, 512, 768, 3}}) {
      if (shape.batch == 1 || traits_of(type).batches) tasks.push_back({.shape = padded(shape)});
    }
  }
  return tasks;
}

}  // namespace

void run_stage(const Bench& bench, const Plan& plan, int stage, const std::string& pending) {
  if (pending.find('1') == std::string::npos) return;
  if (std::holds_alternative<KernelTask>(plan.stages[stage].jobs.front().task))
    return run_kernel_stage(bench, plan, stage, pending);
  run_collective_stage(bench, plan, stage, pending);
}

std::vector<GemmType> supported_types(Device& device, std::vector<std::string>& notes) {
  if (!device.info.is_gpu) return {GemmType::fp32};
  std::vector<GemmType> types;
  for (const GemmType type : gpu_gemm_types) {
    const Outcome trial =
        run_kernel(device, {.shape = {type, 128, 4096, 4096}}, token_effort, checked_results);
    if (trial.kind != Outcome::Kind::skipped) {
      types.push_back(type);
    } else if (type == gpu_gemm_types.front()) {
      throw std::runtime_error("this GPU cannot multiply bf16: " + trial.note);
    } else {
      notes.push_back(fmt::format("skipped {}: {}", traits_of(type).name, trial.note));
    }
  }
  return types;
}

bool check_everything(const Bench& bench, const std::vector<GemmType>& types) {
  constexpr std::int64_t checked_message = 1 << 22;
  const Team& world = bench.world;
  bool right = true;
  const auto judge = [&](const std::string& task, const Outcome& outcome) {
    constexpr std::array<std::string_view, 3> verdicts{"ok", "skipped", "WRONG"};
    const bool wrong = outcome.kind == Outcome::Kind::wrong;
    right = right && !wrong;
    if (world.rank() != 0 && !wrong) return;
    fmt::print("{:8}{}{}{}\n", verdicts.at(static_cast<int>(outcome.kind)), task,
               outcome.note.empty() ? "" : ": ", outcome.note);
    std::fflush(stdout);
  };
  for (const KernelTask& task : tasks_to_check(types)) {
    judge(to_text(task), run_watched(bench, task, token_effort, thoroughly_checked_results));
  }
  bench.watch.meet();
  try {
    bench.watch.begin("connecting all ranks");
    const Communicator communicator = bench.backend.connect(world);
    const auto check = [&](const Job& job) {
      judge(to_text(job), run_watched(bench, {world, communicator, world}, job, token_effort));
    };
    for (const Collective op : all_collectives)
      check({sized_for(op, checked_message, world.size())});
    for (const bool combine : {false, true})
      check({ExchangeTask{{2880, 128, 4}, combine, 37, 1.5}});
  } catch (const Unsupported& reason) {
    judge("collectives", {.kind = Outcome::Kind::skipped, .note = reason.what()});
  }
  return std::ranges::count(world.gather(right ? "" : "wrong"), "wrong") == 0;
}

}  // namespace rackcast::bench
