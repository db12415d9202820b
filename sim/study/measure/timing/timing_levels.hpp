// An engine's timing as its priors times one factor for each group that a run is in: all engines,
// the engine, the vendor, some releases. Each group's factors are drawn towards 1.
#pragma once

#include <vector>

#include "sim/plan/engines/condition.hpp"
#include "sim/study/measure/serving/serving_runs.hpp"

namespace rackcast {

class TimingLevels {
 public:
  /// The groups are those of `runs`, which all have a plan.
  explicit TimingLevels(std::span<const ServingRun* const> runs);

  /// The logarithm of one group's factor on one of `engine_timing_fields`.
  struct Unknown {
    std::size_t field;
    double spread;
  };
  /// Runs that are in the same groups.
  struct Cell {
    EngineTiming prior;
    std::vector<std::size_t> unknowns;
  };

  const std::vector<Unknown>& unknowns() const { return unknowns_; }
  const std::vector<Cell>& cells() const { return cells_; }
  std::size_t cell_of(std::size_t run) const { return cell_of_[run]; }
  EngineTiming timing_of(const Cell& cell, std::span<const double> values) const;
  /// An engine's entry in a profile: its `timing` and `variants`.
  Value describe_engine(const std::string& engine, std::span<const double> values) const;

 private:
  /// Its condition's `scheduler` is the engine whose timing applies.
  struct Group {
    Condition condition;
    std::size_t first = 0;  ///< Its unknowns.
    std::size_t end = 0;
  };

  void add_group(const Condition& condition, std::string_view level);
  void add_releases(Condition condition, const std::vector<Release>& measured);

  std::vector<Group> groups_;
  std::vector<Unknown> unknowns_;
  std::vector<Cell> cells_;
  std::vector<std::size_t> cell_of_;
};

}  // namespace rackcast
