// Makes one request of the records that describe the same call to a model.
#pragma once

#include <deque>
#include <unordered_map>

#include "sim/workload/traces/records/sorter.hpp"
#include "sim/workload/traces/sources.hpp"

namespace rackcast::traces {

/// Holds back the latest linked requests, so their repeats may come this far apart.
class RepeatFilter {
 public:
  static constexpr std::size_t most_held = 400'000;

  explicit RepeatFilter(Sorter& sorter) : sorter_(sorter) {}

  /// Returns how many records this shows to be repeats: itself, or an earlier span around it.
  int add(const Trace::StoredRow& row, const RequestLinks& links);
  void flush();

 private:
  struct Held {
    Trace::StoredRow stored;
    RequestLinks links;
    bool dropped = false;
  };

  void release();

  Sorter& sorter_;
  std::deque<Held> held_;
  std::unordered_map<std::uint64_t, Held*> by_id_;   ///< By `id` or `span`.
  std::unordered_map<std::uint64_t, int> children_;  ///< The count of held spans in each span.
};

}  // namespace rackcast::traces
