// How many tokens each of a log's hash ids stands for.
#pragma once

#include "sim/workload/trace.hpp"
#include "sim/workload/traces/records/record.hpp"

namespace rackcast::traces {

class BlockSize {
 public:
  void add(const Record& record, const TraceRow& row, std::int64_t ids) {
    if (rows_++ == 0) first_ = record.place(Field::hashes);
    if (const auto stated = record.count(Field::block_size); stated > 0) {
      if (stated > largest_trace_block) record.fail(Field::block_size, "is too large for a block");
      if (stated_ != 0 && stated != stated_ && !stated_otherwise_)
        stated_otherwise_ = record.place(Field::block_size);
      stated_ = *stated;
    }
    for (std::size_t shift = 0; shift < fitting_rows_.size(); ++shift) {
      // A last, partly filled block may or may not have an id, and some logs give the reply ids.
      const std::int64_t size = std::int64_t{1} << shift;
      const std::int64_t beyond = ids * size - row.input_tokens;
      if (std::abs(beyond) < size || std::abs(beyond - row.output_tokens) < size)
        ++fitting_rows_[shift];
    }
  }

  /// The user's, else the log's own, else the power of two that nearly all rows fit; 0 without ids.
  int conclude(const TraceOptions& options) const {
    constexpr int mooncake_shift = 9;
    constexpr double nearly_all = 0.9;
    if (rows_ == 0) return 0;
    if (options.block_tokens > 0) return options.block_tokens;
    if (stated_otherwise_)
      throw InputError(
          *stated_otherwise_,
          "differs from that of earlier rows; give each block size a trace of its own");
    if (stated_ > 0) return static_cast<int>(stated_);
    const auto* best = std::ranges::max_element(fitting_rows_);
    // One odd row is allowed even in a short log, if most agree.
    const bool agreed = static_cast<double>(*best) >= nearly_all * static_cast<double>(rows_) ||
                        (rows_ > 3 && *best == rows_ - 1);
    if (!agreed)
      throw InputError(first_,
                       fmt::format("no block size fits the ids of more than {} of {} rows; set "
                                   "workload.block_tokens to the tokens that an id stands for",
                                   *best, rows_));
    if (*best == fitting_rows_[mooncake_shift]) return 1 << mooncake_shift;
    return 1 << (best - fitting_rows_.begin());
  }

 private:
  std::array<std::int64_t, 14> fitting_rows_{};  ///< For each power of two.
  std::int64_t rows_ = 0;
  Place first_;
  std::int64_t stated_ = 0;
  std::optional<Place> stated_otherwise_;
};

}  // namespace rackcast::traces
