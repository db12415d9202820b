// How many tokens each of a log's hash ids stands for.
#pragma once

#include <array>

#include "sim/workload/trace.hpp"
#include "sim/workload/traces/records/record.hpp"

namespace rackcast::traces {

inline constexpr int largest_block = 1 << 20;

class BlockSize {
 public:
  void add(const Record& record, const TraceRow& row, std::int64_t ids);
  /// The user's, else the log's own, else the power of two that nearly all rows show; 0 without
  /// ids.
  int conclude(const TraceOptions& options) const;

 private:
  std::array<std::int64_t, 14> fitting_rows_{};  ///< For each power of two.
  std::int64_t rows_ = 0;
  Place first_;
  std::int64_t stated_ = 0;
  std::optional<Place> stated_otherwise_;
};

}  // namespace rackcast::traces
