// What the trial of one deployment on one seed showed, and a record of such findings.
#pragma once

#include <map>
#include <mutex>

#include "sim/study/run_result.hpp"

namespace rackcast {

/// What a trial simulated.
enum class Extent : std::uint8_t { whole, peak, cell, pool };

std::string_view name_of(Extent extent);

struct Finding {
  bool met = false;
  bool fails_at_any_count = false;
  Effort holds_up_to = Effort::figures;  ///< These three as in Verdict.
  bool cut_short = false;
  bool is_rough = false;
  Extent extent = Extent::whole;
  int simulations = 0;
  std::int64_t requests = 0;
  double attainment = 0;

  // The rest are set where it is not met.
  int pool = 0;  ///< The one that was alone, or had nodes down.
  std::string reason;
  std::string limit = "memory";  ///< Or "capacity", or one of the SLO's, such as "ttft p99".
  std::optional<Duration> allowed;
  std::optional<Duration> observed;

  bool is_close() const { return holds_up_to == Effort::glance; }
  bool may_be_met() const { return met || is_close(); }
};

Finding finding_of(const JudgedRun& run, const Workload& workload, const Plan& plan);
bool plainly_rejects_too_many(const Verdict& verdict, const Workload& workload);

/// A trial always gives the same finding, so one process can run the trials that another will ask
/// for. Safe to share between threads.
class Ledger {
 public:
  /// `trial` must name all that the finding depends on.
  Finding find_or(const std::string& trial, const std::function<Finding()>& simulate);
  std::string packed() const;
  void add_packed(std::string_view bytes);

 private:
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Finding> findings_;
};

}  // namespace rackcast
