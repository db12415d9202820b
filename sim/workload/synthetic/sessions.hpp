// Synthetic users: each draws a class and sends its turns, one after the other.
#pragma once

#include "sim/workload/workload.hpp"

namespace rackcast {

/// The random streams of a workload's seed.
enum class TrafficStream : std::uint8_t {
  arrivals,
  classes,
  input,
  output,
  think,
  turns,
  prompts,
  start,
  rejoining
};

inline Random random_for(TrafficStream purpose, std::uint64_t seed, std::uint64_t turn = 0) {
  return Random(seed, turn << 8 | static_cast<std::uint64_t>(purpose));
}

/// An index drawn in proportion to its weight, of which one is above 0.
template <typename Items, typename Weight = std::identity>
int draw_weighted(const Items& items, Random& random, const Weight& weight_of = {}) {
  double total = 0;
  for (const auto& item : items) total += std::invoke(weight_of, item);
  double left = random.uniform() * total;
  int chosen = 0;
  for (int index = 0; index < std::ssize(items) && left >= 0; ++index) {
    const double weight = std::invoke(weight_of, items[index]);
    if (weight > 0) chosen = index;
    left -= weight;
  }
  return chosen;
}

/// Its draws depend only on the seed and its number, never on how the server behaves, so
/// deployments are compared on the same requests.
class Session {
 public:
  /// Sends at most `turn_limit` requests.
  Session(std::span<const RequestClass> classes, std::uint64_t seed, std::int64_t number,
          std::int64_t turn_limit);

  /// One that began before the run did, as a request of steady traffic would find it: long ones
  /// are likelier, and it stands at any turn from `first_turn` on. Its class has such a turn.
  static Session under_way(std::span<const RequestClass> classes, int class_index, int first_turn,
                           std::uint64_t seed, std::int64_t number);

  int turns_left() const { return turns_ - turn_; }
  /// Fills all but the request's id and arrival.
  void next_turn(Request& request);
  /// The wait after the latest turn's reply.
  Duration think_time() const;
  /// Whether the user sends the next turn, if this share of all users does.
  bool stays(double share) const;

 private:
  std::uint64_t seed_;
  std::int64_t number_;
  std::int32_t class_index_ = 0;
  const RequestClass* kind_;
  int turns_ = 1;
  int turn_ = 0;
  int unseen_turns_ = 0;
  std::int64_t history_tokens_ = 0;
};

}  // namespace rackcast
