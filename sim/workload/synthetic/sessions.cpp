#include "sim/workload/synthetic/sessions.hpp"

#include <algorithm>
#include <utility>

namespace rackcast {

Session::Session(std::span<const RequestClass> classes, std::uint64_t seed, std::int64_t number,
                 std::int64_t turn_limit)
    : seed_(mix_bits(mix_bits(seed) + static_cast<std::uint64_t>(number))),
      number_(number),
      kind_(classes.data()) {
  if (classes.size() > 1) {
    Random random = random_for(TrafficStream::classes, seed_);
    class_index_ = draw_weighted(classes, random, &RequestClass::share);
    kind_ = &classes[class_index_];
  }
  if (kind_->turns.high > 1) {
    Random random = random_for(TrafficStream::turns, seed_);
    turns_ = static_cast<int>(std::min<std::int64_t>(kind_->turns.draw(random), turn_limit));
  }
}

Session Session::under_way(std::span<const RequestClass> classes, int class_index, int first_turn,
                           std::uint64_t seed, std::int64_t number) {
  // A length that almost never has such a turn must not hold the run up.
  constexpr int most_draws = 100'000;
  Session session(classes.subspan(class_index, 1), seed, number, 1);
  session.class_index_ = class_index;
  const Lengths& turns = session.kind_->turns;
  Random random = random_for(TrafficStream::turns, session.seed_);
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

void Session::next_turn(Request& request) {
  Random inputs = random_for(TrafficStream::input, seed_, turn_);
  Random outputs = random_for(TrafficStream::output, seed_, turn_);
  ++turn_;
  request.unseen_turns = std::exchange(unseen_turns_, 0);
  const int system_prompt = request.common_tokens = kind_->system_prompt_tokens;
  request.history_tokens =
      turn_ > 1 ? static_cast<std::int32_t>(system_prompt + history_tokens_) : 0;
  const std::int64_t prompt =
      system_prompt + history_tokens_ + kind_->input.draw(inputs) + kind_->images.all_tokens();
  request.earlier_images = (turn_ - 1) * kind_->images.count;
  request.input_tokens =
      static_cast<std::int32_t>(std::min<std::int64_t>(prompt, most_request_tokens));
  request.output_tokens = kind_->output.draw(outputs);
  // The last prompt token is always computed, because it gives the first output token.
  request.cached_tokens = std::min(kind_->cached_tokens, request.input_tokens - 1);
  request.request_class = class_index_;
  history_tokens_ = request.input_tokens + request.output_tokens - system_prompt;

  if (system_prompt > 0) {
    const auto which =
        random_for(TrafficStream::prompts, seed_).integer(0, kind_->system_prompts - 1);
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
  return kind_->think_time * random_for(TrafficStream::think, seed_, turn_).exponential();
}

bool Session::stays(double share) const {
  return share >= 1 || random_for(TrafficStream::start, seed_, turn_).uniform() < share;
}

}  // namespace rackcast
