// A sized candidate as its entry in the document that `size --format json` prints.
#pragma once

#include "sim/study/size/purchase.hpp"

namespace rackcast {

/// The what-ifs that are worked out for every candidate.
enum class Doubt : std::uint8_t { faster, slower, half_load, double_load };
inline constexpr std::size_t doubt_count = 4;

struct Assessment {
  Sizing sizing;
  std::array<std::optional<Purchase>, doubt_count> purchases;
  std::optional<double> highest_load;
  std::vector<CurvePoint> curve;
  Value remedies;

  const std::optional<Purchase>& purchase_if(Doubt doubt) const {
    return purchases.at(static_cast<std::size_t>(doubt));
  }
};

Value describe(const Candidate& candidate, const SizingOptions& options,
               const Assessment& assessment);

}  // namespace rackcast
