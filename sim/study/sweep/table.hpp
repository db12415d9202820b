// A sweep's results: a row a point, and the Pareto front among those that the judge passes.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/io/files.hpp"
#include "sim/study/sweep/space.hpp"

namespace rackcast {

inline constexpr int sweep_format = 1;

/// A point's status and fields as one JSON list: the form that is held, saved and sent between
/// ranks, so that results are the same bytes by whichever way they came.
struct SweepRow {
  std::size_t point = 0;
  std::string cells;
};

/// The fields of a run that a row holds, with dots.
std::span<const std::string> sweep_fields();
SweepRow simulate_point(const SweepSpace& space, std::size_t point);
/// "point cells\n", and back. Nothing for a line that is not a whole row of such a sweep.
std::string to_line(const SweepRow& row);
std::optional<SweepRow> parse_row(std::string_view line, std::size_t points);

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
  /// The JSON document. Past `most_points` it holds an even sample of the front and of the rest.
  Value describe(std::size_t most_points = most_sweep_points) const;

 private:
  struct Objective {
    std::size_t field = 0;
    bool maximise = true;
  };

  std::vector<bool> front() const;
  Value heading() const;
  Value point_fields(std::size_t point, bool on_front) const;

  const SweepSpace* space_;
  std::array<Objective, 2> objectives_;
  std::vector<std::string> cells_;
  std::vector<std::array<double, 2>> scores_;
  std::size_t finished_ = 0;
  std::size_t ok_ = 0;
  std::size_t met_ = 0;
  std::size_t rejecting_ = 0;
};

}  // namespace rackcast
