// Whether mpirun or srun started this process as one of several, and joining the others.
#pragma once

#include <memory>

#include "base/ranks.hpp"

namespace rackcast {

/// By the launcher's environment: 0 where there is none.
int launched_rank();

/// Null for a lone process, and also, with a warning, where the MPI module cannot be loaded.
std::unique_ptr<Ranks> join_ranks();

}  // namespace rackcast
