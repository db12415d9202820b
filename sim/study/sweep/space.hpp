// The points of a sweep: a scenario's `sweep` map as a product of axes.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "sim/study/judge/capacity.hpp"

namespace rackcast {

inline constexpr std::size_t most_sweep_points = 1'000'000;

/// The values that one scenario key takes.
struct SweptKey {
  std::string path;
  std::size_t count = 0;
  std::vector<Value> listed;        ///< Empty for a range.
  std::vector<std::string> labels;  ///< Stand for `listed` in results, where there are any.
  double first = 0;
  double step = 0;  ///< Added, or multiplied by where `geometric`.
  bool geometric = false;
  std::string unit;
  Place place;

  Value at(std::size_t index) const;
};

/// Points are numbered with the last axis changing fastest, and made only when asked for.
class SweepSpace {
 public:
  /// Refuses a value that is wrong by itself. One that is wrong only with others makes a row.
  explicit SweepSpace(const Value& document);

  std::size_t size() const { return size_; }
  std::vector<std::string> keys() const;
  /// One scalar for each key.
  std::vector<Value> labels(std::size_t point) const;
  Value document(std::size_t point) const;
  ScenarioSpec scenario(std::size_t point) const;
  /// `sweep.pareto`, or null.
  const Value& pareto() const { return pareto_; }
  /// Changes with the scenario and with any byte of a file that its points read.
  std::string fingerprint() const;
  /// Two lines for each trace that its points play.
  const std::vector<std::string>& trace_summary() const { return trace_summary_; }
  CapacityMemo& capacities() const { return *capacities_; }

 private:
  struct AxisKey {
    SweptKey key;
    std::size_t axis = 0;  ///< Zipped keys share one.
  };

  void read_axes(const Value& map, const std::string& prefix);
  void add_axis(std::vector<SweptKey> keys, const Value& where);
  void expand_layouts(AxisKey& swept, const Value& spec);
  void count_points(const Value& where);
  void check_values();
  std::size_t index_on(std::size_t axis, std::size_t point) const;

  Value given_;
  Value base_;
  Value pareto_;
  std::vector<AxisKey> keys_;
  std::vector<std::size_t> lengths_;
  std::vector<std::size_t> strides_;
  std::size_t size_ = 1;
  std::optional<ScenarioSpec> similar_;
  std::set<std::string> files_;
  std::vector<std::string> trace_summary_;
  std::shared_ptr<CapacityMemo> capacities_ = std::make_shared<CapacityMemo>();
};

}  // namespace rackcast
