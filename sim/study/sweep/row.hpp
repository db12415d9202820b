// One point of a sweep: the row that is saved and sent, its columns, and its typed figures.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/plan/cost/cost.hpp"
#include "sim/plan/memory.hpp"
#include "sim/study/sweep/space.hpp"

namespace rackcast {

/// A point's status and columns as one JSON list: the form that is held, saved and sent between
/// ranks, so that results are the same bytes by whichever way they came.
struct SweepRow {
  std::size_t point = 0;
  std::string cells;

  bool ran() const { return cells.starts_with("[\"ok\""); }
};

/// A field of `run --format json`, named with dots.
struct SweepColumn {
  enum class Better : std::uint8_t { less, more, not_a_number };
  std::string name;
  Better better = Better::less;
};

std::span<const SweepColumn> sweep_columns();

/// An axis of the Pareto front.
struct Objective {
  const SweepColumn* column = nullptr;
  bool maximise = true;

  /// Higher is better; NaN where the run has no such figure.
  double score(std::optional<double> figure) const {
    return (maximise ? 1 : -1) * figure.value_or(NAN);
  }
};

struct LatencyMs {
  std::optional<double> p50;
  std::optional<double> p90;
  std::optional<double> p99;
};

/// What ranking and reports read of a row.
struct SweepPoint {
  std::vector<std::string> settings;   ///< One for each swept key.
  std::optional<std::string> refusal;  ///< Why it cannot run. It then has no figures.
  bool met = false;
  bool on_front = false;
  std::optional<double> x;  ///< The two objectives.
  std::optional<double> y;
  std::int64_t gpus = 0;
  std::int64_t rejected = 0;
  LatencyMs ttft;
  LatencyMs tpot;
  Cost time;  ///< As shares of one second.
  Memory memory;
  Standing standing = Standing::calibrated;
  std::array<double, 4> standing_shares{};
  std::string warnings;
};

SweepRow simulate_point(const SweepSpace& space, std::size_t point);
/// The status, then one for each column if it ran.
Value cells_of(const SweepRow& row);
/// All but `settings` and `on_front`, which a row does not hold.
SweepPoint read_point(const SweepRow& row, const std::array<Objective, 2>& objectives);

/// "point cells\n", and back. Nothing for a line that is not a whole row of such a sweep.
std::string to_line(const SweepRow& row);
std::optional<SweepRow> parse_row(std::string_view line, std::size_t points);

}  // namespace rackcast
