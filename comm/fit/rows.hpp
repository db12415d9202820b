// Rows of a collectives or expert-exchange table, gathered by what was run on which GPUs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/io/table.hpp"
#include "comm/fit/correction.hpp"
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
  Operation operation;
  Value cells;  ///< Those of `sweep_key_columns` that are filled.
  std::vector<RowPoint> points;

  /// Every point must have been measured.
  std::vector<Sample> samples() const;
};

struct SweepTable {
  std::vector<Sweep> sweeps;
  std::map<std::size_t, std::string> unusable;  ///< Why, by row.
};

/// The columns that tell one sweep from another.
std::span<const std::string_view> sweep_key_columns();

/// A cell that is no number is an InputError; a row that cannot be modelled is only unusable.
SweepTable read_sweeps(const Table& table, const std::optional<ClusterSpec>& cluster);
/// By the cluster's name.
std::map<std::string, std::vector<Sweep>> by_cluster(std::vector<Sweep> sweeps);

}  // namespace rackcast
