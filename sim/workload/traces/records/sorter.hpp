// Puts any number of requests in order of arrival, in bounded memory.
#pragma once

#include <queue>

#include "sim/workload/traces/time/ticks.hpp"

namespace rackcast::traces {

class Sorter {
 public:
  explicit Sorter(std::size_t held_bytes) : held_bytes_(held_bytes), runs_(held_bytes) {}

  std::size_t size() const { return runs_.size() + run_.size(); }

  void add(const Trace::StoredRow& row) {
    run_.push_back(row);
    if (run_.size() * sizeof row > held_bytes_ / 2) end_run();
  }

  /// Rows of one time keep their order.
  Rows finish() {
    end_run();
    run_.shrink_to_fit();
    if (run_starts_.size() <= 1) return std::move(runs_);
    const Rows runs = std::move(runs_);
    std::vector<Rows::Reader> readers(run_starts_.size(), Rows::Reader(runs));
    std::vector<std::size_t> next = run_starts_;
    run_starts_.push_back(runs.size());
    using Head = std::pair<std::int64_t, std::size_t>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    for (std::size_t run = 0; run < readers.size(); ++run)
      heads.emplace(readers[run].at(next[run]).row.ns, run);
    Rows merged(held_bytes_);
    while (!heads.empty()) {
      const std::size_t run = heads.top().second;
      heads.pop();
      merged.append(readers[run].at(next[run]));
      if (++next[run] < run_starts_[run + 1]) heads.emplace(readers[run].at(next[run]).row.ns, run);
    }
    return merged;
  }

 private:
  void end_run() {
    if (run_.empty()) return;
    const auto time = [](const Trace::StoredRow& stored) { return stored.row.ns; };
    if (!std::ranges::is_sorted(run_, {}, time)) std::ranges::stable_sort(run_, {}, time);
    if (run_starts_.empty() || time(run_.front()) < last_ns_) run_starts_.push_back(runs_.size());
    last_ns_ = time(run_.back());
    runs_.append(std::move(run_));
    run_ = {};
  }

  std::size_t held_bytes_;
  std::vector<Trace::StoredRow> run_;
  Rows runs_;
  std::vector<std::size_t> run_starts_;
  std::int64_t last_ns_ = 0;  ///< Of `runs_`.
};

}  // namespace rackcast::traces
