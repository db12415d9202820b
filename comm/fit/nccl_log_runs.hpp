// Splits an nccl-tests log into its runs, whatever a launcher or NCCL printed around them.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace rackcast {

struct LogRow {
  int line = 0;
  double size = 0;
  double shards = 1;      ///< The size over the bytes of `count` elements.
  std::string reduction;  ///< "sum", "none", or empty where the cell is blank.
  bool rooted = false;
  double time_us = 0;
  double algorithm_bandwidth = 0;
  double bus_bandwidth = 0;
  bool checked = false;  ///< Results were verified out of place, and in place.
  bool checked_in_place = false;
  bool wrong = false;
};

struct LogRun {
  std::string name;  ///< Such as "all_reduce_perf", where the log says.
  bool has_reduction_column = true;
  std::set<int> ranks;
  std::set<std::string> hosts;
  int highest_device = 0;
  std::string device;
  std::vector<LogRow> rows;
};

/// Only the runs that have rows. Rows that other output broke into are counted in `warnings`.
std::vector<LogRun> read_log_runs(const std::string& path, std::vector<std::string>& warnings);

}  // namespace rackcast
