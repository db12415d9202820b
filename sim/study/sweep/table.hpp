// A sweep's results: a row a point, and the Pareto front among those that the judge passes.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/io/files.hpp"
#include "sim/study/sweep/row.hpp"

namespace rackcast {

struct SweepCounts {
  std::size_t points = 0;
  std::size_t ran = 0;
  std::size_t met = 0;
  std::size_t rejecting = 0;
  std::size_t on_front = 0;
};

struct SweepResult {
  std::vector<std::string> keys;
  std::vector<std::string> trace_summary;
  std::array<Objective, 2> objectives;
  SweepCounts counts;
  std::vector<SweepPoint> points;  ///< All of them, or a sample.
};

/// The indices of the points that no other beats on one score without losing on the other, by
/// rising first score. Higher is better, and a point with a NaN takes no part.
std::vector<std::size_t> pareto_front(std::span<const std::array<double, 2>> scores);

class PointTable {
 public:
  /// `space` must outlive the table.
  explicit PointTable(const SweepSpace& space);

  const SweepSpace& space() const { return *space_; }
  void add(SweepRow row);
  bool has(std::size_t point) const { return !cells_[point].empty(); }
  SweepRow row(std::size_t point) const { return {point, cells_[point]}; }
  std::size_t finished() const { return finished_; }

  /// These need every point. The writers hold one row at a time.
  void write_csv(const TextSink& sink) const;
  void write_json(const TextSink& sink) const;
  /// The JSON document.
  Value describe() const;
  /// Past `most_points` it holds an even sample of the front and of the rest.
  SweepResult result(std::size_t most_points = most_sweep_points) const;

 private:
  std::vector<bool> front() const;
  Value heading() const;
  void each_point(const std::function<void(std::size_t point, Value fields)>& visit) const;

  const SweepSpace* space_;
  std::array<Objective, 2> objectives_;
  std::vector<std::string> cells_;
  std::vector<std::array<double, 2>> scores_;
  std::size_t finished_ = 0;
  SweepCounts counts_;
};

}  // namespace rackcast
