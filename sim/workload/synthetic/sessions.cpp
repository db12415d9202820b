#include "sim/workload/synthetic/sessions.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace rackcast {
namespace {

template <typename Items, typename Weight>
int draw_index(const Items& items, const Weight& weight_of, Random& random) {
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

}  // namespace

int draw_weighted(std::span<const double> weights, Random& random) {
  return draw_index(weights, std::identity(), random);
}

Session::Session(const RequestClass& kind, int class_index, std::uint64_t seed, std::int64_t number)
    : seed_(mix_bits(mix_bits(seed) + static_cast<std::uint64_t>(number))),
      number_(number),
      class_index_(class_index),
      kind_(&kind) {}

Session::Session(std::span<const RequestClass> classes, std::uint64_t seed, std::int64_t number,
                 std::int64_t turn_limit)
    : Session(classes.front(), 0, seed, number) {
  if (classes.size() > 1) {
    Random random = stream(TrafficStream::classes, 0);
    class_index_ = draw_index(classes, &RequestClass::share, random);
    kind_ = &classes[class_index_];
  }
  if (kind_->turns.high > 1) {
    Random random = stream(TrafficStream::turns, 0);
    turns_ = static_cast<int>(std::min<std::int64_t>(kind_->turns.draw(random), turn_limit));
  }
}

Session Session::under_way(std::span<const RequestClass> classes, int class_index, int first_turn,
                           std::uint64_t seed, std::int64_t number) {
  // A length that almost never has such a turn must not hold the run up.
  constexpr int most_draws = 100'000;
  Session session(classes[class_index], class_index, seed, number);
  const Lengths& turns = session.kind_->turns;
  Random random = session.stream(TrafficStream::turns, 0);
  int turn = 0;
  int draws = 0;
  do {
    session.turns_ = turns.draw(random);
    turn = static_cast<int>(random.integer(first_turn, turns.high - 1));
  } while (turn >= session.turns_ && ++draws < most_draws);
  session.turns_ = std::max(session.turns_, turn + 1);
  Request unseen;
  while (session.turn_ < turn) {
    unseen.prefix.clear();
    session.next_turn(unseen);
  }
  session.unseen_turns_ = turn;
  return session;
}

Random Session::stream(TrafficStream purpose, int turn) const {
  return Random(seed_, static_cast<std::uint64_t>(turn) << 8 | static_cast<std::uint64_t>(purpose));
}

void Session::next_turn(Request& request) {
  Random inputs = stream(TrafficStream::input, turn_);
  Random outputs = stream(TrafficStream::output, turn_);
  ++turn_;
  request.unseen_turns = std::exchange(unseen_turns_, 0);
  if (request.unseen_turns > 0) request.unseen_tokens = static_cast<std::int32_t>(history_tokens_);
  const int system_prompt = kind_->system_prompt_tokens;
  const std::int64_t prompt = system_prompt + history_tokens_ + kind_->input.draw(inputs);
  request.input_tokens =
      static_cast<std::int32_t>(std::min<std::int64_t>(prompt, most_request_tokens));
  request.output_tokens = kind_->output.draw(outputs);
  // The last prompt token is always computed, because it gives the first output token.
  request.cached_tokens = std::min(kind_->cached_tokens, request.input_tokens - 1);
  request.request_class = class_index_;
  history_tokens_ = request.input_tokens + request.output_tokens - system_prompt;

  if (system_prompt > 0) {
    const auto which = stream(TrafficStream::prompts, 0).integer(0, kind_->system_prompts - 1);
    const auto id =
        static_cast<std::uint64_t>(class_index_) << 32 | static_cast<std::uint64_t>(which);
    request.prefix.push_back({mix_bits(id), system_prompt});
  }
  if (kind_->turns.high > 1) {
    request.session = number_;
    request.prefix.push_back({seed_, static_cast<std::int32_t>(history_tokens_)});
  }
}

Duration Session::think_time() const {
  if (kind_->think_time.value == 0) return {};
  return kind_->think_time * stream(TrafficStream::think, turn_).exponential();
}

bool Session::stays(double share) const {
  return share >= 1 || stream(TrafficStream::start, turn_).uniform() < share;
}

}  // namespace rackcast
