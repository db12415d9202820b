#include "calibrate/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/document.hpp"
#include "calibrate/cluster_file.hpp"
#include "calibrate/inventory.hpp"
#include "calibrate/recorder.hpp"
#include "calibrate/runner.hpp"

namespace rackcast::bench {
namespace {

constexpr int bad_input_status = 2;

/// Lets a plan be read on a machine that is not the one to be measured.
void print_plan_without_gpu(const Settings& settings, const Layout& layout) {
  tell("note: no usable GPU here, so this is the plan for one of 80 GB that has every type");
  const DeviceInfo typical{.usable = std::int64_t{50} << 30, .cache = 50 << 20};
  print_plan(
      make_plan(settings.plan, layout, typical, {gpu_gemm_types.begin(), gpu_gemm_types.end()}),
      layout);
}

/// One rank's state through a run. The journal and the recorder are rank 0's alone.
struct Calibration {
  const Team& world;
  const Settings& settings;
  Discovery found;
  Backend backend;
  std::vector<GemmType> types;
  std::vector<std::string> notes;
  Plan plan;
  std::optional<Journal> journal;
  std::optional<Recorder> recorder;
  /// Last, so that its thread ends before what it uses.
  Watch watch{world, found.layout, settings.time_limit,
              [this](const std::string& message) { recorder->record(decode_report(message)); }};

  int run() try {
    using enum Settings::Mode;
    try {
      open();
    } catch (const Refusal&) {
      if (settings.mode != dry_run || settings.host_backend) throw;
      if (leads()) print_plan_without_gpu(settings, found.layout);
      return 0;
    }
    discover();
    if (settings.mode == measure) return measure_all();
    if (settings.mode == check) return check_everything(bench(), types) ? 0 : 1;
    if (leads()) print_plan(plan, found.layout);
    return 0;
  } catch (const std::exception& error) {
    watch.fail(error.what());
  }

  bool leads() const { return world.rank() == 0; }
  Bench bench() { return {world, found.layout, backend, watch}; }

  void open() {
    watch.begin("opening its device");
    const int per_node = found.layout.per_node();
    const int gpu = found.layout.gpu_of(world.rank()) % per_node;
    all_or_none(world, [&] {
      if (!settings.host_backend) leave_single_core();
      backend = settings.host_backend ? open_host_backend(per_node) : open_cuda_backend(gpu);
      types = supported_types(*backend.device, notes);
    });
  }

  void discover() {
    watch.begin("describing its hardware");
    const DeviceInfo& device = backend.device->info;
    const bool measures = settings.mode == Settings::Mode::measure;
    const Value condition = measures ? condition_under_load(*backend.device) : Value();
    found = discover_cluster(world, found.layout, device, inventory_of(device, types, condition));
    all_or_none(world, [&] {
      if (leads()) require_sound_job(found);
    });
    plan = make_plan(settings.plan, found.layout, found.device, found.types);
    if (!leads()) return;
    tell(fmt::format("{} x {} ranks on {}, with {} and {}", found.layout.nodes(),
                     found.layout.per_node(), found.device.name, found.device.engine,
                     backend.library));
    for (const std::string& note : notes) tell("note: " + note);
    for (const std::string& line : handicaps_of(found))
      tell("warning: " + notes.emplace_back(line));
  }

  int measure_all() {
    watch.begin("opening " + settings.folder);
    all_or_none(world, [&] {
      if (!leads()) return;
      const Subject subject{gpu_label(found.device), found.device.engine, cluster_label(found),
                            backend.library};
      recorder.emplace(plan, journal.emplace(settings.folder, subject, found.layout));
      if (recorder->rows_kept > 0) tell(fmt::format("resuming after {} rows", recorder->rows_kept));
    });
    watch.meet();
    for (int i = 0; i < std::ssize(plan.stages); ++i) {
      const Stage& stage = plan.stages[i];
      watch.begin("starting " + stage.name);
      // From the surveys on, an interrupted run leaves a folder that `fit` can use.
      if (leads() && !stage.is_survey && plan.stages[i - 1].is_survey)
        write_cluster_file(findings_of(plan, *journal, found.layout));
      run_stage(bench(), plan, i, world.broadcast(leads() ? recorder->pending(stage) : ""));
    }
    watch.begin("finishing");
    return world.broadcast(leads() && !conclude() ? "wrong" : "").empty() ? 0 : 1;
  }

  /// Returns whether cluster.yaml was written, and not kept as the user edited it.
  bool write_cluster_file(const Findings& findings) {
    std::vector<std::string> all = notes;
    std::ranges::copy(recorder->skipped(), std::back_inserter(all));
    std::ranges::copy(recorder->wrong, std::back_inserter(all));
    return journal->write_cluster(to_yaml(describe_cluster(found, findings, all)));
  }

  /// Returns whether every result was right.
  bool conclude() {
    const Findings findings = findings_of(plan, *journal, found.layout);
    for (const std::string& note : recorder->skipped()) tell("note: " + note);
    for (const std::string& line : findings.slow) tell("warning: " + line);
    if (!write_cluster_file(findings)) {
      tell(
          "note: cluster.yaml is kept as it was edited; survey/discovered.yaml holds what was "
          "found");
    }
    fmt::print("Measured {} rows and kept {}. Next: rackcast fit {} -o profile.yaml\n",
               recorder->rows_added, recorder->rows_kept, journal->path("*.csv"));
    const std::size_t wrong = recorder->wrong.size();
    if (wrong > 0)
      tell(fmt::format("rackcast-calibrate: {} results were wrong and have no row", wrong));
    return wrong == 0;
  }
};

}  // namespace

void all_or_none(const Team& world, const std::function<void()>& step) {
  std::string verdict;  // The status as a digit, then the message.
  try {
    step();
  } catch (const InputError& error) {
    verdict = fmt::format("{}{}", bad_input_status, error.what());
  } catch (const std::exception& error) {
    verdict = fmt::format("{}{}", EXIT_FAILURE, error.what());
  }
  const std::vector<std::string> verdicts = world.gather(verdict);
  for (int rank = 0; rank < world.size(); ++rank) {
    const std::string& theirs = verdicts[rank];
    if (theirs.empty()) continue;
    throw Refusal{theirs[0] - '0',
                  (rank > 0 ? fmt::format("rank {}: ", rank) : "") + theirs.substr(1)};
  }
}

int calibrate(const Team& world, const Settings& settings) {
  const std::vector<std::string> hosts = world.gather(world.host());
  std::optional<Layout> layout;
  all_or_none(world, [&] { layout.emplace(hosts); });
  return Calibration{world, settings, {*layout}}.run();
}

}  // namespace rackcast::bench
