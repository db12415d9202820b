// Pending events, ordered by time and then by insertion.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "base/units.hpp"

namespace rackcast {

class LowerTiers;
class Replica;
struct Sequence;

struct Event {
  enum class Kind : std::uint8_t {
    stage_done,
    coast_done,  ///< The event's `slot` numbers a replica's coasts.
    batch_sent,  ///< A batch's activations have reached the next stage.
    delivered,   ///< A request has passed the front end.
    encoded,     ///< A GPU of the encode pool, the event's `slot`, has ended its batch.
    embedded,    ///< A request's images have come from there.
    kv_arrived,
    handed_over,  ///< A request's KV is ready in its decode pool.
    tier_done,    ///< A KV tier has read or written a part of a prompt.
  };
  Instant at;
  std::uint64_t order = 0;
  Kind kind = Kind::stage_done;
  int slot = 0;
  std::variant<Replica*, Sequence*, LowerTiers*> subject;

  bool operator<(const Event& other) const {
    // One comparison without a branch, which a heap would mispredict half the time.
    return at.ns + static_cast<std::int64_t>(order > other.order) > other.at.ns;
  }
};

/// A replica's next step is often the very next event, so the earliest is kept out of the heap.
class EventQueue {
 public:
  void push(Event event) {
    event.order = pushed_++;
    if (event.at < next()) {
      if (has_first_) defer(first_);
      first_ = event;
      has_first_ = true;
    } else {
      defer(event);
    }
  }
  bool empty() const { return !has_first_ && later_.empty(); }
  Instant next() const {
    return has_first_ ? first_.at : later_.empty() ? never : later_.front().at;
  }
  /// Needs an event.
  const Event& peek() const { return has_first_ ? first_ : later_.front(); }
  Event pop() {
    if (std::exchange(has_first_, false)) return first_;
    std::pop_heap(later_.begin(), later_.end());
    const Event event = later_.back();
    later_.pop_back();
    return event;
  }
  void erase_if(const auto& is_void) {
    has_first_ = has_first_ && !is_void(first_);
    std::erase_if(later_, is_void);
    std::make_heap(later_.begin(), later_.end());
  }

 private:
  void defer(const Event& event) {
    later_.push_back(event);
    std::push_heap(later_.begin(), later_.end());
  }

  Event first_;
  bool has_first_ = false;
  std::vector<Event> later_;  ///< A heap.
  std::uint64_t pushed_ = 0;
};

}  // namespace rackcast
