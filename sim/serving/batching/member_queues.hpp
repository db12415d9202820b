// Heaps of a batch's members. Entries are not removed when a member leaves; they go stale instead.
#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <vector>

#include "sim/serving/sequence.hpp"

namespace rackcast {

struct MemberEntry {
  MemberEntry(std::int64_t its_key, Sequence& member)
      : key(its_key), id(member.id()), sequence(&member), epoch(member.member.epoch) {}

  std::int64_t key;
  std::int64_t id;
  Sequence* sequence;
  std::uint32_t epoch;

  bool is_stale() const { return epoch != sequence->member.epoch; }
  bool operator<(const MemberEntry& other) const { return key < other.key; }
  bool operator>(const MemberEntry& other) const {
    return key + static_cast<std::int64_t>(id > other.id) > other.key;  // As events are ordered.
  }
};

/// The members that need attention when a step of some number ends.
class Visits {
 public:
  void add(std::int64_t step, Sequence& member) { entries_.emplace(step, member); }
  /// Needs a member.
  const MemberEntry& next() const { return entries_.top(); }
  void pay(std::int64_t step, const auto& visit) {
    while (!entries_.empty() && next().key == step) {
      const MemberEntry due = entries_.top();
      entries_.pop();
      if (!due.is_stale()) visit(*due.sequence);
    }
  }

 private:
  std::priority_queue<MemberEntry, std::vector<MemberEntry>, std::greater<>> entries_;
};

/// The member with the longest context, by a key that stays the same while it decodes.
class LongestContext {
 public:
  void add(std::int64_t key, Sequence& member) {
    entries_.emplace_back(key, member);
    std::push_heap(entries_.begin(), entries_.end());
  }
  const MemberEntry& top() const { return entries_.front(); }
  /// Call when one has left, and so many remain.
  void drop_stale(int members) {
    // Stale entries below a live top are never popped, so the heap is rebuilt when they dominate.
    if (std::ssize(entries_) > 2 * std::ptrdiff_t{members}) {
      std::erase_if(entries_, std::mem_fn(&MemberEntry::is_stale));
      std::make_heap(entries_.begin(), entries_.end());
    }
    for (; !entries_.empty() && top().is_stale(); entries_.pop_back())
      std::pop_heap(entries_.begin(), entries_.end());
  }

 private:
  std::vector<MemberEntry> entries_;
};

}  // namespace rackcast
