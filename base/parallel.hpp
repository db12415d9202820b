// Independent jobs spread over the cores.
#pragma once

#include <cstddef>
#include <functional>

#include "base/progress.hpp"

namespace rackcast {

/// Runs job(0) ... job(count - 1) in any order. Rethrows the exception of the lowest failing index.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace rackcast
