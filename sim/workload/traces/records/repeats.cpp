#include "sim/workload/traces/records/repeats.hpp"

#include <utility>

namespace rackcast::traces {

int RepeatFilter::add(const Trace::StoredRow& row, const RequestLinks& links) {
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
  if (held_.size() == most_held) release();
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

void RepeatFilter::release() {
  const auto& [stored, links, dropped] = held_.front();
  if (!dropped) sorter_.add(stored);
  by_id_.erase(links.id != 0 ? links.id : links.span);
  if (links.parent != 0 && --children_[links.parent] == 0) children_.erase(links.parent);
  held_.pop_front();
}

void RepeatFilter::flush() {
  while (!held_.empty()) release();
}

}  // namespace rackcast::traces
