// Reads a scenario's `sweep` map: the keys that it varies, and the values that each takes.
#pragma once

#include <string>
#include <vector>

#include "base/value.hpp"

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
  bool zipped = false;     ///< It changes together with the key before it.
  std::size_t stride = 1;  ///< The points from one of its values to the next.

  std::size_t index_at(std::size_t point) const { return point / stride % count; }
  Value at(std::size_t index) const;
};

/// Adds the keys of `map` in the order written, each after `prefix`.
void add_swept_keys(const Value& map, const std::string& prefix, std::vector<SweptKey>& keys);
/// Whether it asks for every valid layout.
bool is_auto(const Value& spec);
/// Fails at `where` past `most_sweep_points`.
std::size_t checked_point_count(double points, const Value& where);

}  // namespace rackcast
