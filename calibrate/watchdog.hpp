// A thread beside each rank's work. It carries results to rank 0 as they come, and when a step
// overruns its time limit it calls the roll, names the rank at fault and ends the job.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

#include "calibrate/plan/layout.hpp"
#include "comm/bench/team.hpp"

namespace rackcast::bench {

/// The activity of a rank that waits for others, which may take any time while they make progress.
inline constexpr std::string_view waiting = "waiting for the others";

/// What a rank that has overrun concludes from everyone's activities (empty for a silent rank).
/// Empty where it merely waits for ranks that are at work, since those have time limits of their
/// own.
std::string diagnose(const Layout& layout, int asker, std::span<const std::string> answers);

class Watch {
 public:
  /// Runs on rank 0, for one message at a time, on either thread.
  using Receiver = std::function<void(const std::string&)>;

  /// Collective.
  Watch(const Team& world, Layout layout, Duration limit, Receiver receiver);

  /// Starts a step, which has the time limit to finish.
  void begin(std::string_view activity);
  void post(const std::string& message);
  /// Collective. Returns when all ranks have arrived and rank 0 has dealt with all their posts.
  void meet();
  /// Reports this rank's failure in its current step and ends the job.
  [[noreturn]] void fail(const std::string& cause);

 private:
  using Clock = std::chrono::steady_clock;
  struct Step {
    std::string activity;
    Clock::time_point start = Clock::now();
  };

  Step step() const;
  void patrol(const std::stop_token& stop);
  void serve();
  void call_roll(const Step& overdue);
  [[noreturn]] void end_job(const std::string& message) const;

  Team world_;
  Team own_;  ///< The same ranks, apart from the main thread's traffic.
  Layout layout_;
  Duration limit_;
  Receiver receiver_;
  std::mutex receiving_;
  mutable std::mutex mutex_;
  Step step_{"starting"};
  std::jthread thread_{std::bind_front(&Watch::patrol, this)};
};

}  // namespace rackcast::bench
