// The layouts that lost to a candidate's chosen one.
#pragma once

#include "sim/study/size/result.hpp"

namespace rackcast {

/// The best layout of one pool and of two, and the runners-up that the question can afford.
/// Nothing is bought by their counts, so short runs judge them.
LostLayouts find_lost_layouts(const SizedCandidate& sized, SizingOptions options);

}  // namespace rackcast
