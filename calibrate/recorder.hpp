// Rank 0's side of a run: it files each outcome, keeps the notes, and shows progress.
#pragma once

#include <chrono>

#include "calibrate/journal.hpp"

namespace rackcast::bench {

struct Report {
  int stage = 0;
  int job = 0;
  int rank = 0;
  Outcome outcome;
};

std::string encode(const Report& report);
Report decode_report(const std::string& message);

/// "40 s", "12 min"
std::string rough_time(Duration time);
/// The remaining cost at the pace so far; the plan's own pace counts for as much as ten seconds of
/// the run, which steadies the first estimates.
Duration time_left(Duration remaining_cost, Duration done_cost, Duration elapsed);

class Recorder {
 public:
  /// Both must outlive this object.
  Recorder(const Plan& plan, Journal& journal);

  /// Which of the stage's jobs have no row yet: a '1' or a '0' for each.
  std::string pending(const Stage& stage) const;
  void record(const Report& report);
  /// One line for each reason, with a count.
  std::vector<std::string> skipped() const;

  int rows_kept = 0;  ///< From an earlier run.
  int rows_added = 0;
  std::vector<std::string> wrong;

 private:
  using Clock = std::chrono::steady_clock;
  void show_progress(const Stage& stage);

  const Plan& plan_;
  Journal& journal_;
  int due_ = 0;
  int done_ = 0;
  Duration due_cost_;
  Duration done_cost_;
  std::map<std::string, int> skipped_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_line_ = start_;
};

/// A line on standard error, written whole so that ranks do not interleave.
void tell(const std::string& line);

}  // namespace rackcast::bench
