#include "topologies/torus.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace rackcast {

Torus::Torus(const ClusterSpec& spec, int chips)
    : chips_(chips), widths_(spec.scale_up.link_widths) {
  const std::vector<int>& shape = spec.scale_up.shape;
  widths_.resize(shape.size(), 1);
  const double all = 2 * std::accumulate(widths_.begin(), widths_.end(), 0.0);
  for (double& width : widths_) width /= all;
  // Each doubling lengthens the shortest side that can grow. A node's chips lie in one plane.
  for (int count = 1; count < chips; count *= 2) {
    const auto reluctance = [&](std::size_t axis) {
      return std::tuple(sides_[axis] == shape[axis], axis == 2 && count < spec.gpus_per_node,
                        sides_[axis]);
    };
    std::size_t grown = 0;
    for (std::size_t axis = 1; axis < axes(); ++axis)
      grown = reluctance(axis) < reluctance(grown) ? axis : grown;
    axis_of_bit_.push_back(grown);
    sides_[grown] *= 2;
  }
  const int shortest = *std::min_element(sides_.begin(), sides_.begin() + std::ssize(shape));
  const bool is_closed = spec.scale_up.wraps_from > 0 && shortest >= spec.scale_up.wraps_from;
  for (std::size_t axis = 0; axis < axes(); ++axis)
    wraps_[axis] = sides_[axis] > 2 && (is_closed || sides_[axis] == shape[axis]);
}

Torus::Position Torus::position_of(int chip) const {
  Position position{};
  std::array<int, most_axes> bits{};
  for (const std::size_t axis : axis_of_bit_) {
    position[axis] |= (chip & 1) << bits[axis]++;
    chip >>= 1;
  }
  return position;
}

int Torus::chip_at(const Position& position) const {
  int chip = 0;
  Position left = position;
  for (std::size_t bit = 0; bit < axis_of_bit_.size(); ++bit) {
    chip |= (left[axis_of_bit_[bit]] & 1) << bit;
    left[axis_of_bit_[bit]] >>= 1;
  }
  return chip;
}

int Torus::ring_length(int chip, std::size_t axis) const {
  Position end = position_of(chip);
  end[axis] = sides_[axis] - 1;
  return wraps_[axis] && chip_at(end) < chips_ ? sides_[axis] : 0;
}

std::optional<int> Torus::after(int chip, std::size_t axis) const {
  Position next = position_of(chip);
  if (++next[axis] == sides_[axis] && !wraps_[axis]) return std::nullopt;
  next[axis] %= sides_[axis];
  return chip_at(next) < chips_ ? std::optional(chip_at(next)) : std::nullopt;
}

void Torus::add_hops(Position at, std::size_t axis, int steps, double share,
                     std::vector<Hop>& hops) const {
  for (int step = 0; step < std::abs(steps); ++step) {
    if (steps > 0) hops.push_back({chip_at(at), axis, true, share});
    at[axis] = (at[axis] + (steps > 0 ? 1 : sides_[axis] - 1)) % sides_[axis];
    if (steps < 0) hops.push_back({chip_at(at), axis, false, share});
  }
}

std::vector<Torus::Hop> Torus::route(int from, int to) const {
  std::vector<Hop> hops;
  Position at = position_of(from);
  const Position goal = position_of(to);
  // Moves towards the origin come first, so that the way never leaves the chips that exist.
  for (const bool outwards : {false, true}) {
    for (std::size_t axis = 0; axis < axes(); ++axis) {
      const int straight = goal[axis] - at[axis];
      if (straight == 0 || (straight > 0) != outwards) continue;
      const int ring = ring_length(chip_at(at), axis);
      const int lead = ring > 0 ? ring - 2 * std::abs(straight) : 1;
      if (lead >= 0) add_hops(at, axis, straight, lead == 0 ? 0.5 : 1, hops);
      if (lead <= 0)
        add_hops(at, axis, straight + (outwards ? -ring : ring), lead == 0 ? 0.5 : 1, hops);
      at[axis] = goal[axis];
    }
  }
  return hops;
}

}  // namespace rackcast
