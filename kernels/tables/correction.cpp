#include "kernels/tables/correction.hpp"

#include <yaml-cpp/binary.h>

#include <bit>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace rackcast::kernels {
namespace {

constexpr std::int32_t bits_of_one = 0x3f800000;
constexpr float bits_per_octave = 1 << 23;
/// Octaves outside the fitted range that still count as inside, and at which half is left.
constexpr float range_tolerance = 0.05F;
constexpr float half_fade = 5;
constexpr float largest_cell_code = 127;
/// No measured correction comes near e^20, and past it a damaged one could overflow.
constexpr float largest_cell = 20;

double size_at(float position) {
  return std::bit_cast<float>(bits_of_one +
                              static_cast<std::int32_t>(std::lround(position * bits_per_octave)));
}

float cell_step(const std::vector<float>& grid) {
  float largest = 1e-6F;
  for (const float cell : grid) largest = std::max(largest, std::abs(cell));
  return std::min(largest, largest_cell) / largest_cell_code;
}

std::int8_t cell_code(float cell, float step) {
  return static_cast<std::int8_t>(
      std::clamp(std::round(cell / step), -largest_cell_code, largest_cell_code));
}

void append_float(std::string& bytes, float number) {
  const auto word = std::bit_cast<std::uint32_t>(number);
  for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<char>(word >> shift));
}

void require_intact(bool holds) {
  if (!holds) throw std::invalid_argument("the packed correction is damaged");
}

std::uint8_t take_byte(std::span<const unsigned char>& bytes) {
  require_intact(!bytes.empty());
  return std::exchange(bytes, bytes.subspan(1)).front();
}

float take_float(std::span<const unsigned char>& bytes, float limit) {
  std::uint32_t word = 0;
  for (int shift = 0; shift < 32; shift += 8) word |= std::uint32_t{take_byte(bytes)} << shift;
  require_intact(std::abs(std::bit_cast<float>(word)) <= limit);
  return std::bit_cast<float>(word);
}

}  // namespace

float octaves(double size) {
  const auto bits = std::bit_cast<std::int32_t>(static_cast<float>(std::min(size, 1e30)));
  return static_cast<float>(std::max(bits, 0) - bits_of_one) * (1 / bits_per_octave);
}

Knots::Knots(std::vector<float> positions)
    : positions_(std::move(positions)),
      first_(positions_.front()),
      last_(std::nextafter(positions_.back(), first_)) {
  for (std::size_t i = 1; i < size(); ++i) {
    per_gap_.push_back(1 / std::max(positions_[i] - positions_[i - 1], 1e-9F));
    first_in_bucket_.resize(bucket_of(positions_[i]) + 1, static_cast<std::uint8_t>(i - 1));
  }
}

Correction::Correction(const CorrectionLayout& layout, std::vector<Knots> knots,
                       std::vector<std::vector<float>> grids)
    : layout_(&layout), knots_(std::move(knots)), grids_(std::move(grids)) {
  for (std::vector<float>& grid : grids_) {
    const float step = cell_step(grid);
    for (float& cell : grid) cell = static_cast<float>(cell_code(cell, step)) * step;
  }
}

Correction::Correction(const CorrectionLayout& layout, std::string_view packed) : layout_(&layout) {
  constexpr float farthest_knot = 120;
  const std::vector<unsigned char> bytes = YAML::DecodeBase64(std::string(packed));
  std::span rest(bytes);
  for (std::size_t axis = 0; axis < layout.axes.size(); ++axis) {
    std::vector<float> knots(take_byte(rest));
    for (float& knot : knots) knot = take_float(rest, farthest_knot);
    require_intact(knots.size() >= 2 &&
                   std::ranges::adjacent_find(knots, std::greater_equal()) == knots.end());
    knots_.emplace_back(std::move(knots));
  }
  for (const TermLayout& term : layout.terms) {
    const float step = take_float(rest, 1);
    std::vector<float>& grid =
        grids_.emplace_back(knots_[term.first].size() * knots_[term.second].size());
    for (float& cell : grid)
      cell = static_cast<float>(static_cast<std::int8_t>(take_byte(rest))) * step;
  }
  require_intact(rest.empty());
}

Correction::Answer Correction::at(const Coordinates& coordinates) const {
  if (layout_ == nullptr) return {};
  std::array<AxisPosition, most_axes> positions;
  std::uint32_t unknown_labels = 0;
  float outside = 0;
  for (std::size_t axis = 0; axis < knots_.size(); ++axis) {
    const std::vector<float>& knots = knots_[axis].positions();
    const float position = octaves(coordinates[axis]);
    positions[axis] = knots_[axis].locate(position);
    if (!layout_->axes[axis].name.empty()) {
      outside = std::max(outside, std::max(knots.front() - position, position - knots.back()));
    } else if (layout_->axes[axis].label && !std::ranges::binary_search(knots, position)) {
      unknown_labels |= 1U << axis;
    }
  }
  float sum = 0;
  for (std::size_t i = 0; i < grids_.size(); ++i) {
    const TermLayout term = layout_->terms[i];
    if ((unknown_labels >> term.first & 1U) != 0) continue;
    const AxisPosition row = positions[term.first];
    const AxisPosition column = positions[term.second];
    const std::size_t width = knots_[term.second].size();
    const float* upper = &grids_[i][row.index * width + column.index];
    const float* lower = upper + width;
    const float above = upper[0] + column.share * (upper[1] - upper[0]);
    const float below = lower[0] + column.share * (lower[1] - lower[0]);
    sum += above + row.share * (below - above);
  }
  const float faded = outside * (1 / half_fade);
  return {sum / (1 + faded * faded), outside <= range_tolerance};
}

std::pair<double, double> Correction::range(std::size_t axis) const {
  const std::vector<float>& knots = knots_.at(axis).positions();
  return {size_at(knots.front()), size_at(knots.back())};
}

std::string Correction::packed() const {
  std::string bytes;
  for (const Knots& knots : knots_) {
    bytes.push_back(static_cast<char>(knots.size()));
    for (const float knot : knots.positions()) append_float(bytes, knot);
  }
  for (const std::vector<float>& grid : grids_) {
    const float step = cell_step(grid);
    append_float(bytes, step);
    for (const float cell : grid) bytes.push_back(static_cast<char>(cell_code(cell, step)));
  }
  return YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace rackcast::kernels
