// Which measured runs resemble a scenario, and what in it none of them has checked.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/study/scenario_spec.hpp"

namespace rackcast {

/// What a run has, each by its key or its name.
struct RunTraits {
  /// Its GPU, engine, kinds of layer and features. A run is like it only with all of these.
  std::vector<std::string> main;
  std::vector<std::string> details;  ///< Such as its model and its precision.

  bool has(std::string_view trait) const;
};

RunTraits traits_of(const ScenarioSpec& scenario, const Plan& plan);

struct Evidence {
  std::int64_t runs = 0;  ///< Measured ones that are like it.
  std::vector<std::string> unchecked;
  int distance = 0;  ///< Its traits that the nearest measured run lacks.
};

Value describe(const Evidence& evidence);
/// In a sentence or two.
std::string to_text(const Evidence& evidence);

/// Counts of runs by their traits.
class MeasuredRuns {
 public:
  /// `engines` is that section of a profile, or null.
  explicit MeasuredRuns(const Value& engines = {});

  void add(const RunTraits& traits);
  MeasuredRuns with(const MeasuredRuns& others) &&;
  Evidence like(const RunTraits& traits) const;
  friend Value describe(const MeasuredRuns& runs);

 private:
  std::map<std::set<std::string>, std::int64_t> counts_;
};

/// Those that the shipped timing was fitted to.
const MeasuredRuns& shipped_runs();

}  // namespace rackcast
