// Where a request's time goes. Every moment from its arrival to its end is put down to one part.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/units.hpp"

namespace rackcast {

/// docs/explain.md says what each part holds.
enum class Delay : std::uint8_t {
  router,
  queue,
  kv_room,
  prefill,
  others_prefill,
  handover,
  preemption,
  images,
  kv_load,
  failure,
  decode,
};
inline constexpr auto delay_names = std::to_array<std::string_view>(
    {"router", "queue", "kv_room", "prefill", "others_prefill", "handover", "preemption", "images",
     "kv_load", "failure", "decode"});
inline constexpr std::size_t delay_count = delay_names.size();

inline std::string_view name_of(Delay part) {
  return delay_names.at(static_cast<std::size_t>(part));
}

struct Delays {
  std::array<Duration, delay_count> parts{};

  Duration& operator[](Delay part) { return parts[static_cast<std::size_t>(part)]; }
  Duration operator[](Delay part) const { return parts[static_cast<std::size_t>(part)]; }
  Delays& add(const Delays& other, double times = 1) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < delay_count; ++i) parts[i] += other.parts[i] * times;
    return *this;
  }
  Duration total() const {
    Duration sum;
    for (const Duration part : parts) sum += part;
    return sum;
  }
  Delay largest() const {
    return static_cast<Delay>(std::ranges::max_element(parts) - parts.begin());
  }
};

/// Running totals of what holds up one scheduler's requests. A request reads them when its state
/// changes, so a step visits no request that merely waits or decodes.
class StallClock {
 public:
  struct Reading {
    Duration prompts;      ///< By which new prompts lengthened the steps.
    Duration recomputing;  ///< The same for preempted requests.
    /// The rest of the time in which the queue's first request lacked KV room, or was preempted.
    Duration without_room;
    Duration behind_preempted;
  };

  /// A step runs from `now` to `end`, and so much of it goes to prompts.
  void start_step(Instant now, Instant end, Duration prompts, Duration recomputing) {
    step_ = {now, end, prompts, recomputing};
    totals_.prompts += prompts;
    totals_.recomputing += recomputing;
  }
  /// `cause` is `kv_room` or `preemption`, or else `queue`.
  void hold_queue(Instant now, Delay cause) {
    const Reading reading = at(now);
    totals_.without_room = reading.without_room;
    totals_.behind_preempted = reading.behind_preempted;
    hold_start_ = without_prompts(reading, now);
    hold_ = cause;
  }
  Delay hold() const { return hold_; }

  Reading at(Instant now) const {
    Reading reading = totals_;
    if (now < step_.end) {
      const double to_come = now == step_.start ? 1 : (step_.end - now) / (step_.end - step_.start);
      reading.prompts -= step_.prompts * to_come;
      reading.recomputing -= step_.recomputing * to_come;
    }
    if (hold_ == Delay::kv_room)
      reading.without_room += without_prompts(reading, now) - hold_start_;
    if (hold_ == Delay::preemption)
      reading.behind_preempted += without_prompts(reading, now) - hold_start_;
    return reading;
  }

 private:
  struct LastStep {
    Instant start;
    Instant end;
    Duration prompts;
    Duration recomputing;
  };

  /// A clock that stands still while prompts are computed.
  static Duration without_prompts(const Reading& reading, Instant now) {
    return now - Instant{} - reading.prompts - reading.recomputing;
  }

  Reading totals_;  ///< With all of the last step, and none of the present hold.
  LastStep step_;
  Duration hold_start_;
  Delay hold_ = Delay::queue;
};

class TimeAccount {
 public:
  /// Starts afresh, with its time going to `part`.
  void open(Instant arrival, Delay part) {
    since_ = arrival;
    part_ = part;
    clock_ = nullptr;
    has_first_token_ = false;
    own_prompt_ = stalled_ = preempted_ = {};
    first_ = {};
  }

  /// From now on its time goes to `part`, except for what the clock puts down to other requests.
  /// Behind requests that waited too, their prompts are part of the queue.
  void turn(Instant now, Delay part, const StallClock* clock = nullptr, bool is_in_line = false) {
    settle(now);
    part_ = part;
    is_in_line_ = is_in_line;
    if (clock != clock_ && clock != nullptr) mark_ = clock->at(now);
    clock_ = clock;
  }
  /// So much of the clock's time for prompts is for its own.
  void credit_prompt(Duration time) { own_prompt_ += time; }
  void get_first_token(Instant now) {
    turn(now, Delay::decode, clock_);
    has_first_token_ = true;
  }
  bool has_clock() const { return clock_ != nullptr; }

  /// Adds the parts of its time to the first token.
  void add_wait(Delays& sum) const {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < delay_count; ++i) sum.parts[i] += first_.parts[i];
  }
  /// Adds so many `times` those of the rest of its reply, which took `time`. Call `turn` at its end
  /// first.
  void add_reply(Duration time, double times, Delays& sum) const {
    sum[Delay::others_prefill] += stalled_ * times;
    sum[Delay::preemption] += preempted_ * times;
    sum[Delay::decode] += std::max(Duration(), time - stalled_ - preempted_) * times;
  }

 private:
  Duration& spent_on(Delay part) {
    return !has_first_token_ ? first_[part] : part == Delay::preemption ? preempted_ : stalled_;
  }

  void settle(Instant now) {
    Duration left = now - std::exchange(since_, now);
    if (clock_ != nullptr) left = spend_on_others(clock_->at(now), left);
    if (!has_first_token_ || part_ == Delay::preemption) spent_on(part_) += left;
  }

  /// Returns what is `left` of the time.
  Duration spend_on_others(const StallClock::Reading& reading, Duration left) {
    const auto spend = [&](Delay part, Duration time) {
      time.value = std::min(std::max(time.value, 0.0), left.value);
      spent_on(part) += time;
      left -= time;
    };
    spend(Delay::preemption, reading.recomputing - mark_.recomputing);
    if (!is_in_line_) spend(Delay::others_prefill, reading.prompts - mark_.prompts - own_prompt_);
    if (part_ == Delay::queue) {
      spend(Delay::kv_room, reading.without_room - mark_.without_room);
      spend(Delay::preemption, reading.behind_preempted - mark_.behind_preempted);
    }
    mark_ = reading;
    own_prompt_ = {};
    return left;
  }

  Instant since_;
  const StallClock* clock_ = nullptr;
  Delay part_ = Delay::queue;
  bool is_in_line_ = false;
  bool has_first_token_ = false;
  StallClock::Reading mark_;
  Duration own_prompt_;
  Duration stalled_;
  Duration preempted_;
  Delays first_;
};

}  // namespace rackcast
