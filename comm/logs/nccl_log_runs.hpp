// Splits an nccl-tests or rccl-tests log into its runs, whatever a launcher or NCCL printed around
// them.
#pragma once

#include <map>
#include <optional>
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
  double wrong = 0;  ///< Results that were not as expected.
};

struct LogRank {
  int group = 0;  ///< Under NCCL_TESTS_SPLIT, each group runs a collective of its own.
  std::string host;
  int device = 0;
};

struct LogRun {
  std::string name;  ///< Such as "all_reduce_perf", where the log says.
  bool has_reduction_column = true;
  bool has_cpu_times = false;  ///< Its times are those of launching, not of the collective.
  bool failed = false;         ///< It ends by counting wrong results.
  std::map<int, LogRank> ranks;
  std::string device;
  std::vector<LogRow> rows;
};

/// The bytes of `count` elements of a type such as "float" go this many times into `size`. Nothing
/// for an unknown type.
std::optional<double> shards_of(double size, double count, std::string_view type);

/// The file that `-J` writes, which holds one run.
bool is_nccl_json(const std::string& path);
LogRun read_json_run(const std::string& path);

/// Only the runs that have rows. Rows that other output broke into are counted in `warnings`.
std::vector<LogRun> read_log_runs(const std::string& path, std::vector<std::string>& warnings);

}  // namespace rackcast
