#include "calibrate/calibration.hpp"

#include <fmt/core.h>

#include "base/document.hpp"
#include "calibrate/discovery.hpp"
#include "calibrate/plan/plan_text.hpp"
#include "calibrate/recorder.hpp"
#include "calibrate/runner.hpp"

namespace rackcast::bench {
namespace {

constexpr int bad_input_status = 2;

Backend open_backend(const Settings& settings, const Layout& layout, int rank) {
  if (settings.host_backend) return open_host_backend(layout.per_node());
  return open_cuda_backend(layout.gpu_of(rank) % layout.per_node());
}

/// Lets a plan be read on a machine that is not the one to be measured.
void print_plan_without_gpu(const Settings& settings, const Layout& layout) {
  tell("note: no usable GPU here, so this is the plan for one of 80 GB that has every type");
  const DeviceInfo typical{.usable = std::int64_t{50} << 30, .cache = 50 << 20};
  print_plan(
      make_plan(settings.plan, layout, typical, {gpu_gemm_types.begin(), gpu_gemm_types.end()}),
      layout);
}

/// One rank's state through a run. The journal and the recorder are rank 0's alone.
class Calibration {
 public:
  Calibration(const Team& world, const Settings& settings, const Layout& layout)
      : world_(world),
        settings_(settings),
        found_{layout},
        watch_(world, layout, settings.time_limit,
               [this](const std::string& message) { recorder_->record(decode_report(message)); }) {}

  int run() {
    try {
      return settings_.mode == Settings::Mode::dry_run ? dry_run() : check_or_measure();
    } catch (const std::exception& error) {
      watch_.fail(error.what());
    }
  }

 private:
  bool leads() const { return world_.rank() == 0; }
  Bench bench() { return {world_, found_.layout, backend_, watch_}; }

  int dry_run() {
    try {
      open();
    } catch (const Refusal&) {
      if (settings_.host_backend) throw;
      if (leads()) print_plan_without_gpu(settings_, found_.layout);
      return 0;
    }
    discover();
    if (leads()) print_plan(plan_, found_.layout);
    return 0;
  }

  int check_or_measure() {
    open();
    discover();
    if (settings_.mode == Settings::Mode::check) return check_everything(bench(), types_) ? 0 : 1;
    open_folder();
    return measure();
  }

  void open() {
    watch_.begin("opening its device");
    all_or_none(world_, [&] {
      backend_ = open_backend(settings_, found_.layout, world_.rank());
      types_ = supported_types(*backend_.device, notes_);
    });
  }

  void discover() {
    watch_.begin("describing its hardware");
    found_ = discover_cluster(world_, found_.layout, backend_, types_);
    all_or_none(world_, [&] {
      if (leads()) require_one_kind_of_gpu(found_);
    });
    plan_ = make_plan(settings_.plan, found_.layout, found_.device, found_.types);
    if (!leads()) return;
    tell(fmt::format("{} x {} ranks on {}, with {} and {}", found_.layout.nodes(),
                     found_.layout.per_node(), found_.device.name, found_.device.engine,
                     backend_.library));
    for (const std::string& note : notes_) tell("note: " + note);
  }

  void open_folder() {
    watch_.begin("opening " + settings_.folder);
    all_or_none(world_, [&] {
      if (!leads()) return;
      journal_.emplace(settings_.folder,
                       Subject{gpu_label(found_.device), found_.device.engine,
                               cluster_label(found_), backend_.library},
                       found_.layout);
      journal_->open();
      recorder_.emplace(plan_, *journal_);
      if (recorder_->rows_kept() > 0)
        tell(fmt::format("resuming after {} rows", recorder_->rows_kept()));
    });
    watch_.meet();
  }

  int measure() {
    for (int i = 0; i < std::ssize(plan_.stages); ++i) {
      const Stage& stage = plan_.stages[i];
      watch_.begin("starting " + stage.name);
      // From the surveys on, an interrupted run leaves a folder that `fit` can use.
      if (leads() && !stage.is_survey() && plan_.stages[i - 1].is_survey()) write_cluster_file();
      run_stage(bench(), plan_, i, world_.broadcast(leads() ? recorder_->pending(stage) : ""));
    }
    watch_.begin("finishing");
    return world_.broadcast(leads() && !conclude() ? "wrong" : "").empty() ? 0 : 1;
  }

  Findings write_cluster_file() {
    Findings findings = findings_of(plan_, *journal_, found_.layout);
    std::vector<std::string> notes = notes_;
    for (const std::string& note : recorder_->skipped()) notes.push_back(note);
    for (const std::string& note : recorder_->wrong()) notes.push_back(note);
    kept_cluster_file_ =
        !journal_->write_cluster(to_yaml(describe_cluster(found_, findings, notes)));
    return findings;
  }

  /// Returns whether every result was right.
  bool conclude() {
    for (const std::string& note : recorder_->skipped()) tell("note: " + note);
    for (const std::string& line : write_cluster_file().slow) tell("warning: " + line);
    if (kept_cluster_file_)
      tell(
          "note: cluster.yaml is kept as it was edited; survey/discovered.yaml holds what was "
          "found");
    fmt::print("Measured {} rows and kept {}. Next: rackcast fit {} -o profile.yaml\n",
               recorder_->rows_added(), recorder_->rows_kept(), journal_->path("*.csv"));
    const std::size_t wrong = recorder_->wrong().size();
    if (wrong > 0)
      tell(fmt::format("rackcast-calibrate: {} results were wrong and have no row", wrong));
    return wrong == 0;
  }

  const Team& world_;
  const Settings& settings_;
  Discovery found_;
  Backend backend_;
  std::vector<GemmType> types_;
  std::vector<std::string> notes_;
  Plan plan_;
  std::optional<Journal> journal_;
  std::optional<Recorder> recorder_;
  bool kept_cluster_file_ = false;
  Watch watch_;  ///< Last, so that its thread ends before what it uses.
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

int calibrate(const Launch& launch, const Settings& settings) {
  const std::vector<std::string> hosts = launch.world().gather(launch.host());
  std::optional<Layout> layout;
  all_or_none(launch.world(), [&] { layout.emplace(hosts); });
  return Calibration(launch.world(), settings, *layout).run();
}

}  // namespace rackcast::bench
