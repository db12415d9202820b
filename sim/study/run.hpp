// One scenario simulated. This header is public.
#pragma once

#include <memory>

#include "sim/study/scenario.hpp"

namespace rackcast {

struct RunResult;

/// Cheap to copy. `describe` gives its figures.
class Result {
 public:
  explicit Result(std::shared_ptr<const RunResult> run) : run_(std::move(run)) {}
  const RunResult& details() const { return *run_; }

 private:
  std::shared_ptr<const RunResult> run_;
};

/// Throws Infeasible.
Result run(const Scenario& scenario);
/// The fields of `run --format json`.
Value describe(const Result& result);

}  // namespace rackcast
