// Where the chips of a scale-up torus stand, and which of them are neighbours.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "topologies/cluster_spec.hpp"

namespace rackcast {

/// Chips are numbered so that each run of a power of two is as compact a box as can be, as slices
/// of a TPU pod are. So any chip's way towards the origin passes only chips of lower numbers.
class Torus {
 public:
  static constexpr std::size_t most_axes = 3;
  using Position = std::array<int, most_axes>;

  /// The first `chips` of one domain.
  Torus(const ClusterSpec& spec, int chips);

  std::size_t axes() const { return widths_.size(); }
  Position position_of(int chip) const;
  /// The share of a chip's bandwidth that one link along this axis has.
  double link_share(std::size_t axis) const { return widths_[axis]; }
  /// The next chip along an axis, where a link leads to one.
  std::optional<int> after(int chip, std::size_t axis) const;
  /// The chips in the ring through this one; 0 where that line's ends do not meet.
  int ring_length(int chip, std::size_t axis) const;

  /// The link from `chip` to the one after it, crossed in that direction or against it.
  struct Hop {
    int chip = 0;
    std::size_t axis = 0;
    bool is_forward = true;
    double share = 1;  ///< Two ways round a ring that are as long take half each.
  };
  /// One axis after another, the shorter way round.
  std::vector<Hop> route(int from, int to) const;

 private:
  int chip_at(const Position& position) const;
  void add_hops(Position at, std::size_t axis, int steps, double share,
                std::vector<Hop>& hops) const;

  int chips_;
  std::vector<std::size_t> axis_of_bit_;
  std::vector<double> widths_;
  Position sides_{1, 1, 1};
  std::array<bool, most_axes> wraps_{};
};

}  // namespace rackcast
