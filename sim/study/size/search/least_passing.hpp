// A search over whole numbers that starts from a guess.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>

namespace rackcast {

/// A count in [low, high] that passes while one at most `step` below it does not, or is out of
/// range.
inline std::optional<int> least_passing(int low, int high, int guess,
                                        const std::function<bool(int)>& passes, int step = 1) {
  if (low > high) return std::nullopt;
  int failing = low - 1;
  int passing = high + 1;
  int next = std::clamp(guess, low, high);
  // Strides double away from the guess until the answer is bracketed; then the bracket halves.
  for (int stride = step; passing - failing > (passing > high ? 1 : step); stride *= 2) {
    (passes(next) ? passing : failing) = next;
    if (passing > high) {
      next = std::min(failing + stride, high);
    } else if (failing < low) {
      next = std::max(passing - stride, low);
    } else {
      next = passing - std::max(1, (passing - failing + step) / 2 / step) * step;
      stride = step;
    }
  }
  return passing <= high ? std::optional(passing) : std::nullopt;
}

}  // namespace rackcast
