// Makes one request of the records that describe the same call to a model.
#pragma once

#include <deque>
#include <unordered_map>
#include <utility>

#include "sim/workload/traces/records/sorter.hpp"
#include "sim/workload/traces/sources.hpp"

namespace rackcast::traces {

/// Holds back the latest linked requests, so their repeats may come this far apart.
class RepeatFilter {
 public:
  static constexpr std::size_t most_held = 400'000;

  explicit RepeatFilter(Sorter& sorter) : sorter_(sorter) {}

  /// Returns how many records this shows to be repeats: itself, or an earlier span around it.
  int add(const Trace::StoredRow& row, const RequestLinks& links) {
    if (links.id == 0 && links.span == 0) {
      sorter_.add(row);
      return 0;
    }
    if (const auto same = by_id_.find(links.id); same != by_id_.end()) {
      // A streamed reply's first line is nearest to the request, and its last has the whole count.
      Trace::StoredRow& first = same->second->stored;
      first.row.ns = std::min(first.row.ns, row.row.ns);
      first.row.output_tokens = std::max(first.row.output_tokens, row.row.output_tokens);
      first.cancelled &= row.cancelled;
      return 1;
    }
    keep_latest(most_held - 1);
    Held& added = held_.emplace_back(Held{row, links, children_.contains(links.span)});
    int repeats = added.dropped ? 1 : 0;
    if (links.parent != 0) {
      ++children_[links.parent];
      const auto parent = by_id_.find(links.parent);
      if (parent != by_id_.end() && !std::exchange(parent->second->dropped, true)) ++repeats;
    }
    by_id_[links.id != 0 ? links.id : links.span] = &added;
    return repeats;
  }

  /// Passes all but so many on to the sorter.
  void keep_latest(std::size_t count) {
    for (; held_.size() > count; held_.pop_front()) {
      const auto& [stored, links, dropped] = held_.front();
      if (!dropped) sorter_.add(stored);
      by_id_.erase(links.id != 0 ? links.id : links.span);
      if (links.parent != 0 && --children_[links.parent] == 0) children_.erase(links.parent);
    }
  }

 private:
  struct Held {
    Trace::StoredRow stored;
    RequestLinks links;
    bool dropped = false;
  };

  Sorter& sorter_;
  std::deque<Held> held_;
  std::unordered_map<std::uint64_t, Held*> by_id_;   ///< By `id` or `span`.
  std::unordered_map<std::uint64_t, int> children_;  ///< The count of held spans in each span.
};

}  // namespace rackcast::traces
