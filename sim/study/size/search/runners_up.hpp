// The layouts that lost to a candidate's chosen one.
#pragma once

#include "sim/study/size/result.hpp"

namespace rackcast {

/// The two best other layouts of one pool and the best other of two, as far as `space` allows them.
/// Nothing is bought by their counts, so short runs judge them.
LostLayouts find_lost_layouts(const SizedCandidate& sized, SizingOptions options);

}  // namespace rackcast
