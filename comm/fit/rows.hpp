// Rows of a collectives or expert-exchange table, gathered by what was run on which GPUs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/io/table.hpp"
#include "comm/operation.hpp"
#include "topologies/cluster.hpp"

namespace rackcast {

struct RowPoint {
  std::size_t row = 0;
  Bytes size;  ///< As a curve takes it.
  std::optional<Duration> measured;
};

/// The rows that differ only in size.
struct Sweep {
  std::shared_ptr<const Cluster> cluster;
  std::vector<Group> siblings;
  std::optional<Collective> collective;  ///< Unset for an exchange.
  Exchange exchange;
  std::string library;
  std::vector<RowPoint> points;
};

struct SweepTable {
  std::vector<Sweep> sweeps;
  std::map<std::size_t, std::string> unusable;  ///< Why, by row.
};

/// A cell that is no number is an InputError; a row that cannot be modelled is only unusable.
SweepTable read_sweeps(const Table& table, const std::optional<ClusterSpec>& cluster);

}  // namespace rackcast
