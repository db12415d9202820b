// Reads the output of nccl-tests and rccl-tests into the collectives layout.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/io/table.hpp"

namespace rackcast {

bool is_nccl_log(const std::string& path);

/// The flags --op, --ranks and --nodes, for runs whose log does not state them.
struct NcclLogHints {
  std::optional<std::string> op;
  std::optional<int> ranks;
  std::optional<int> nodes;
};

/// One row for each out-of-place time of each run, less those of size 0. `cluster` is the preset
/// with the log's GPU, and it and `nodes` are empty where the log does not tell.
Table read_nccl_log(const std::string& path, const NcclLogHints& hints,
                    std::vector<std::string>& warnings);

}  // namespace rackcast
