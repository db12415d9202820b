// One scenario simulated. This header is public.
#pragma once

#include <memory>

#include "sim/study/scenario.hpp"

namespace rackcast {

struct RunResult;
struct ServicesRun;

/// Cheap to copy. `describe` gives its figures.
class Result {
 public:
  explicit Result(std::shared_ptr<const RunResult> run) : run_(std::move(run)) {}
  explicit Result(std::shared_ptr<const ServicesRun> services) : services_(std::move(services)) {}
  /// Needs a scenario without `services`.
  const RunResult& details() const { return *run_; }

 private:
  friend Value describe(const Result& result);

  std::shared_ptr<const RunResult> run_;
  std::shared_ptr<const ServicesRun> services_;
};

/// Throws Infeasible.
Result run(const Scenario& scenario);
/// The fields of `run --format json`.
Value describe(const Result& result);

}  // namespace rackcast
