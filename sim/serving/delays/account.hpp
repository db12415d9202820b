// Where a request's time goes. Every moment from its arrival to its end is put down to one part.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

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

  /// A step of `time` starts, of which these shares go to prompts.
  void start_step(Instant now, Duration time, double prompts, double recomputing) {
    restart(now);
    step_end_ = now + time;
    prompt_share_ = prompts;
    recomputing_share_ = recomputing;
  }
  /// `cause` is `kv_room` or `preemption`, or else `queue`.
  void hold_queue(Instant now, Delay cause) {
    restart(now);
    hold_ = cause;
  }
  Delay hold() const { return hold_; }

  Reading at(Instant now) const {
    Reading reading = reading_;
    const Duration in_step = std::clamp(step_end_, since_, now) - since_;
    reading.prompts += in_step * prompt_share_;
    reading.recomputing += in_step * recomputing_share_;
    if (hold_ != Delay::queue) {
      (hold_ == Delay::kv_room ? reading.without_room : reading.behind_preempted) +=
          (now - since_) - in_step * (prompt_share_ + recomputing_share_);
    }
    return reading;
  }

 private:
  void restart(Instant now) {
    reading_ = at(now);
    since_ = now;
  }

  Reading reading_;
  Instant since_;
  Instant step_end_;
  double prompt_share_ = 0;
  double recomputing_share_ = 0;
  Delay hold_ = Delay::queue;
};

class TimeAccount {
 public:
  TimeAccount() = default;
  TimeAccount(Instant arrival, Delay part) : since_(arrival), part_(part) {}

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

  const Delays& to_first_token() const { return first_; }
  /// Of a reply that took `time` after its first token. Call `turn` at its end first.
  Delays of_reply(Duration time) const {
    Delays reply;
    reply[Delay::others_prefill] = stalled_;
    reply[Delay::preemption] = preempted_;
    reply[Delay::decode] = std::max(Duration(), time - stalled_ - preempted_);
    return reply;
  }

 private:
  void settle(Instant now) {
    Duration left = now - since_;
    since_ = now;
    const auto spend = [&](Delay part, Duration time) {
      time = std::clamp(time, Duration(), left);
      left -= time;
      if (!has_first_token_) {
        first_[part] += time;
      } else if (part == Delay::others_prefill || part == Delay::preemption) {
        (part == Delay::preemption ? preempted_ : stalled_) += time;
      }
    };
    if (clock_ != nullptr) {
      const StallClock::Reading reading = clock_->at(now);
      spend(Delay::preemption, reading.recomputing - mark_.recomputing);
      if (!is_in_line_) spend(Delay::others_prefill, reading.prompts - mark_.prompts - own_prompt_);
      if (part_ == Delay::queue) {
        spend(Delay::kv_room, reading.without_room - mark_.without_room);
        spend(Delay::preemption, reading.behind_preempted - mark_.behind_preempted);
      }
      mark_ = reading;
    }
    own_prompt_ = {};
    spend(part_, left);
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
