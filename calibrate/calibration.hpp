// A whole run of rackcast-calibrate, as every rank goes through it.
#pragma once

#include "calibrate/plan/plan.hpp"

namespace rackcast::bench {

struct Settings {
  enum class Mode : std::uint8_t { measure, dry_run, check };
  Mode mode = Mode::measure;
  bool host_backend = false;
  std::string folder;
  PlanSettings plan;
  Duration time_limit = seconds(120);  ///< For any one step.
};

/// A failure before anything was measured. All ranks throw it together, so they can end in order.
struct Refusal {
  int status = 1;
  std::string message;
};

/// Collective. Runs `step` on every rank; if it throws on any, all throw the first one's Refusal.
void all_or_none(const Team& world, const std::function<void()>& step);

/// Returns the exit status. A failure while measuring aborts the job instead.
int calibrate(const Team& world, const Settings& settings);

}  // namespace rackcast::bench
