#include "sim/workload/traces/records/sorter.hpp"

#include <queue>

namespace rackcast::traces {

void Sorter::add(const Trace::StoredRow& row) {
  run_.push_back(row);
  if (run_.size() * sizeof row > held_bytes_ / 2) end_run();
}

void Sorter::end_run() {
  if (run_.empty()) return;
  const auto time = [](const Trace::StoredRow& stored) { return stored.row.ns; };
  if (!std::ranges::is_sorted(run_, {}, time)) std::ranges::stable_sort(run_, {}, time);
  if (run_starts_.empty() || time(run_.front()) < last_ns_) run_starts_.push_back(runs_.size());
  last_ns_ = time(run_.back());
  runs_.append(std::move(run_));
  run_ = {};
}

Rows Sorter::finish() {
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

}  // namespace rackcast::traces
