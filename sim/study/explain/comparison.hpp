// Two answers side by side: what differs in their inputs, in each figure and in the parts of time.
#pragma once

#include "sim/study/explain/explanation.hpp"
#include "sim/study/explain/inputs.hpp"

namespace rackcast {

inline constexpr int comparison_format = 1;

/// A scenario's document, or one that `run` or `size` printed with `--format json`.
struct Comparand {
  std::string name;
  Value document;
};

/// `path` is empty for a document from no file. `overrides` are for a scenario; see
/// `apply_overrides`. Throws InputError.
Comparand read_comparand(const std::string& path, Value document,
                         std::span<const std::string> overrides);

struct ComparedInput : InputDifference {
  bool follows = false;  ///< It comes with another model, cluster or engine, or is fitted.
};

struct ComparedFigure {
  enum class Judgement : std::uint8_t { same, noise, real, unjudged };
  enum class Unit : std::uint8_t { count, milliseconds, share };

  std::string key;  ///< In a result's fields.
  std::string label;
  Unit unit = Unit::count;
  double a = 0;
  double b = 0;
  /// A share by which chance alone seldom moves it.
  std::optional<double> noise;
  Judgement judgement = Judgement::unjudged;

  std::optional<double> change() const { return a > 0 ? std::optional(b / a - 1) : std::nullopt; }
};

/// One time, split into named parts on both sides.
struct ComparedParts {
  std::string key;
  std::string label;
  std::vector<std::string> names;
  std::vector<Duration> a;
  std::vector<Duration> b;

  Duration change() const;
  /// The one that moves furthest in the direction of the whole.
  std::size_t leading_part() const;
};

struct Comparison {
  struct Side {
    std::string name;
    bool is_saved = false;
    bool met = false;
    bool has_slo = false;
    bool saturated = false;
    std::vector<std::string> reasons;
  };

  std::array<Side, 2> sides;
  bool has_same_requests = false;
  std::vector<ComparedInput> inputs;
  std::vector<ComparedFigure> figures;
  std::vector<ComparedParts> latency_parts;
  std::vector<ComparedParts> step_parts;  ///< Of each pool's mean step, where the pools match.
  std::vector<std::string> notes;         ///< What could not be compared, and why.
  std::string summary;
};

/// Scenarios are run on the first side's seed and, under one load, on the same requests. Throws
/// InputError and Infeasible.
Comparison compare(const Comparand& a, const Comparand& b);
/// Of two runs' fields. It leaves the sides' names, and the summary, to the caller.
Comparison compare_results(const Value& a, const Value& b);
std::string summary_of(const Comparison& comparison);
/// The fields of `compare --format json`.
Value describe(const Comparison& comparison);

}  // namespace rackcast
