// The measured correction to a physical model: a sum of small bilinear grids over log-shape.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast::kernels {

inline constexpr std::size_t most_axes = 10;
/// Positive sizes, one for each axis.
using Coordinates = std::array<double, most_axes>;

struct AxisLayout {
  /// The named axes make up the fitted range. The others are derived from them.
  std::string_view name;
  double spacing = 1;  ///< The least distance between knots, in octaves.
  bool label = false;  ///< Values are names: a grid applies only on an exact match.
};

constexpr AxisLayout derived_axis(double spacing) { return {.spacing = spacing}; }
constexpr AxisLayout label_axis() { return {.spacing = 0, .label = true}; }

/// A grid over two axes. A label may be only the first.
struct TermLayout {
  std::uint8_t first = 0;
  std::uint8_t second = 0;
};

struct CorrectionLayout {
  std::vector<AxisLayout> axes;
  std::vector<TermLayout> terms;
  double smoothing = 0.3;   ///< Weight of a difference between neighbouring cells, in rows.
  double shrinkage = 0.05;  ///< Weight of a cell's own size.
};

/// A log2 that is exact at powers of two and linear between them: cheap, and the same everywhere.
float octaves(double size);

/// Where a size stands between two of an axis's knots.
struct AxisPosition {
  std::uint32_t index;
  float share;  ///< Of the way to the next knot.
};

/// An axis's knots, indexed so that finding a position takes a step or two.
class Knots {
 public:
  /// `positions` ascend, and there are from 2 to 255 of them.
  explicit Knots(std::vector<float> positions);

  const std::vector<float>& positions() const { return positions_; }
  std::size_t size() const { return positions_.size(); }
  /// A position outside the knots stands at the nearer end.
  AxisPosition locate(float position) const {
    position = std::min(std::max(position, first_), last_);
    std::uint32_t index = first_in_bucket_[bucket_of(position)];
    while (positions_[index + 1] <= position) ++index;
    return {index, (position - positions_[index]) * per_gap_[index]};
  }

 private:
  std::size_t bucket_of(float position) const {
    constexpr float buckets_per_octave = 32;
    return static_cast<std::uint32_t>((position - first_) * buckets_per_octave);
  }

  std::vector<float> positions_;
  float first_;
  float last_;  ///< Just short of the last knot, so that every position has a knot after it.
  std::vector<float> per_gap_;
  std::vector<std::uint8_t> first_in_bucket_;
};

class Correction {
 public:
  struct Answer {
    double log_factor = 0;
    bool inside = true;  ///< Of the fitted range.
  };

  /// No correction, anywhere.
  Correction() = default;
  /// `grids` holds each term's cells, row by row. They are rounded as `packed` would store them.
  Correction(const CorrectionLayout& layout, std::vector<Knots> knots,
             std::vector<std::vector<float>> grids);
  /// Reads what `packed` wrote; throws std::invalid_argument on anything else.
  Correction(const CorrectionLayout& layout, std::string_view packed);

  /// Holds the edge's value just outside the fitted range, and fades to nothing far from it.
  Answer at(const Coordinates& coordinates) const;
  /// The fitted range of one axis.
  std::pair<double, double> range(std::size_t axis) const;
  /// Base64 of the knots, and of one byte for each cell.
  std::string packed() const;

 private:
  const CorrectionLayout* layout_ = nullptr;
  std::vector<Knots> knots_;
  std::vector<std::vector<float>> grids_;
};

struct CorrectionSample {
  Coordinates coordinates;
  double log_factor = 0;
};

/// Minimises the absolute error, so outliers count little. `layout` must outlive the result.
Correction fit_correction(const CorrectionLayout& layout,
                          std::span<const CorrectionSample> samples);

}  // namespace rackcast::kernels
