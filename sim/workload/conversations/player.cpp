#include "sim/workload/conversations/player.hpp"

#include <algorithm>
#include <numeric>

#include "sim/workload/synthetic/sessions.hpp"
#include "sim/workload/trace_overlay.hpp"

namespace rackcast {
namespace {

/// How replies are taken to have gone before the run, which only spreads the users over their
/// turns.
constexpr ReplyPace pace_before_run{1, 0.025};

}  // namespace

ConversationPlayer::ConversationPlayer(const Workload& workload, std::uint64_t seed)
    : workload_(workload),
      log_(*workload.conversations),
      played_rows_(workload.replay->summary.rows),
      random_(random_for(TrafficStream::start, workload.concurrency ? seed : 0)),
      clock_factor_(1 / workload.speedup) {
  if (!workload.concurrency) {
    if (const auto own = workload.replay->summary.rate())
      clock_factor_ = *own * workload.scale / *workload.offered_rate();
    start_logged();
    return;
  }
  longest_pause_ = workload.longest_pause;
  copies_.resize(log_.all.size());
  order_.resize(log_.all.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (!workload.plays_once) {
    start_users_under_way();
    return;
  }
  for (int user = 0; user < *workload.concurrency; ++user) start_next_of_user({});
}

bool ConversationPlayer::has_more_conversations() const {
  if (workload_.concurrency) return !workload_.plays_once || lap_ == 0;
  return workload_.until_steady ||
         lap_ * overlaid_rows(played_rows_, workload_.scale) < workload_.requests;
}

Duration ConversationPlayer::paced(double pause_s) const {
  return std::min(seconds(pause_s), longest_pause_) * clock_factor_;
}

int ConversationPlayer::open(const Conversation& conversation, std::uint64_t copy) {
  if (free_plays_.empty()) {
    free_plays_.push_back(static_cast<int>(plays_.size()));
    plays_.emplace_back();
  }
  const int number = free_plays_.back();
  free_plays_.pop_back();
  Play& play = plays_[number];
  play.conversation = &conversation;
  play.salt = copy == 0 ? 0 : mix_bits(copy);
  play.turns.clear();
  for (const ConversationTurn& turn : log_.turns_of(conversation)) {
    if (turn.row < played_rows_) play.turns.push_back({.awaited = turn.awaited});
  }
  play.unanswered = static_cast<std::int32_t>(play.turns.size());
  unsent_ += play.unanswered;
  return number;
}

void ConversationPlayer::schedule(int play, int turn, Instant at) {
  due_.push({within_horizon(at), scheduled_++, play, turn});
}

void ConversationPlayer::start(const Conversation& conversation, std::uint64_t copy, Instant at) {
  const int play = open(conversation, copy);
  const auto turns = log_.turns_of(conversation).first(plays_[play].turns.size());
  for (int turn = 0; turn < std::ssize(turns); ++turn) {
    if (turns[turn].awaited == 0) schedule(play, turn, at + paced(turns[turn].start_s));
    if (turns[turn].unseen_turns == 0 || lap_ > 0 || workload_.concurrency) continue;
    // Its turns before the log are taken to have been equally long.
    Request& earlier = history.emplace_back();
    fill(plays_[play], turn, earlier);
    const double unseen = earlier.unseen_turns = turns[turn].unseen_turns;
    earlier.input_tokens = static_cast<std::int32_t>(earlier.input_tokens * unseen / (unseen + 1));
  }
}

void ConversationPlayer::start_next_of_user(Instant at) {
  if (!has_more_conversations()) return;
  if (next_ == 0 && !workload_.plays_once) random_.shuffle(order_);
  const std::size_t number = order_[next_];
  start(log_.all[number], copies_[number]++, at);
  next_ = (next_ + 1) % order_.size();
  lap_ += next_ == 0 ? 1 : 0;
}

/// The conversations are laid end to end, and the users stand at even distances along them.
void ConversationPlayer::start_users_under_way() {
  const double between_s = workload_.mean_pause.value;
  std::vector<double> ends;
  ends.reserve(log_.all.size());
  for (const Conversation& conversation : log_.all) {
    ends.push_back((ends.empty() ? 0 : ends.back()) + between_s +
                   timeline_of(log_, conversation, longest_pause_, pace_before_run).back());
  }
  std::vector<std::pair<double, Request>> past;
  for (int user = 0; user < *workload_.concurrency; ++user) {
    const double place = ends.back() * (user + random_.uniform()) / *workload_.concurrency;
    const std::size_t number = std::ranges::lower_bound(ends, place) - ends.begin();
    cut_in(std::min(number, ends.size() - 1), place - (number > 0 ? ends[number - 1] : 0), past);
  }
  std::ranges::stable_sort(past, {}, &std::pair<double, Request>::first);
  for (auto& [time, request] : past) history.push_back(std::move(request));
}

/// Adds each unfinished session's latest turn to `past`, with its time.
void ConversationPlayer::cut_in(std::size_t number, double elapsed_s,
                                std::vector<std::pair<double, Request>>& past) {
  const Conversation& conversation = log_.all[number];
  const auto turns = log_.turns_of(conversation);
  const std::vector<double> times =
      timeline_of(log_, conversation, longest_pause_, pace_before_run);
  const auto from_now = [&](double time) {
    return Instant{} + seconds(std::max(0.0, time - elapsed_s) * clock_factor_);
  };
  if (*std::max_element(times.begin(), times.end() - 1) < elapsed_s)
    return start_next_of_user(from_now(times.back() + workload_.mean_pause.value));
  const int index = open(conversation, copies_[number]++);
  Play& play = plays_[index];
  std::vector<std::pair<int, int>> latest(conversation.sessions);  // A turn, and the count so far.
  for (int turn = 0; turn < std::ssize(turns); ++turn) {
    auto& [last, count] = latest[turns[turn].session];
    if (times[turn] < elapsed_s) {
      --play.unanswered;
      --unsent_;
      last = turn;
      ++count;
      for (const TurnWait& wait : log_.waits_for(turns[turn])) --play.turns[wait.turn].awaited;
      continue;
    }
    if (play.turns[turn].awaited == 0) schedule(index, turn, from_now(times[turn]));
    if (count == 0) continue;
    const double reply_s = pace_before_run.of(turns[last].output_tokens);
    play.turns[turn].paused_since =
        Instant{} + seconds(std::min(0.0, times[last] + reply_s - elapsed_s) * clock_factor_);
    Request& earlier = past.emplace_back(times[last] - elapsed_s, Request()).second;
    fill(play, last, earlier);
    earlier.unseen_turns = std::exchange(count, 0);
  }
}

Instant ConversationPlayer::next_logged_start() const {
  const auto rate = workload_.replay->summary.rate();
  const double laps_s = rate ? static_cast<double>(lap_ * played_rows_) / *rate : 0;
  return Instant{} +
         (seconds(laps_s) + (Instant{log_.all[next_].start_ns} - Instant{})) * clock_factor_;
}

/// Opens the conversations that start before the next turn that is due. Copies start a little
/// apart; where the log has no times for its conversations, anywhere that keeps them in the lap.
void ConversationPlayer::start_logged() {
  const Trace& trace = *workload_.replay->trace;
  const TraceSummary& played = workload_.replay->summary;
  const Duration span = Instant{played.last_ns} - Instant{played.first_ns};
  const auto whole_copies = static_cast<int>(workload_.scale);
  // Sessions that began before the log need their caches filled before the run.
  const bool opens_all = lap_ == 0 && log_.has_unseen_turns;
  while (has_more_conversations() &&
         (next_logged_start() <= next_arrival() || (opens_all && lap_ == 0))) {
    const Conversation& conversation = log_.all[next_];
    const double turns = conversation.turn_count;
    owed_turns_ += (workload_.scale - whole_copies) * turns;
    const bool has_fraction = owed_turns_ >= turns / 2 || (whole_copies == 0 && scheduled_ == 0);
    owed_turns_ -= has_fraction ? turns : 0;
    const Duration length = Instant{conversation.last_ns} - Instant{conversation.start_ns};
    const Duration spread =
        std::max(length / turns,
                 trace.lacks_starts ? span - length : span / static_cast<double>(log_.all.size()));
    for (int copy = 0; copy < whole_copies + (has_fraction ? 1 : 0); ++copy) {
      start(conversation, static_cast<std::uint64_t>(lap_) + (std::uint64_t{1} << 40) * copy,
            next_logged_start() + spread * (copy > 0 ? random_.uniform() * clock_factor_ : 0));
    }
    if (++next_ == log_.all.size() || log_.turns_of(log_.all[next_])[0].row >= played_rows_) {
      next_ = 0;
      ++lap_;
    }
  }
}

void ConversationPlayer::fill(const Play& play, int turn, Request& request) const {
  const ConversationTurn& logged = log_.turns_of(*play.conversation)[turn];
  request.input_tokens = logged.input_tokens;
  request.output_tokens = logged.output_tokens;
  request.cached_tokens = logged.cached_tokens;
  request.request_class = logged.request_class;
  request.row = logged.row;
  request.history_tokens = logged.share.history_tokens;
  request.common_tokens = logged.share.common_tokens;
  request.session = static_cast<std::int64_t>((play.conversation->first_turn + logged.session) ^
                                              (play.salt >> 1));
  const auto pieces = log_.prefix_of(logged);
  request.prefix.assign(pieces.begin(), pieces.end());
  for (PrefixPiece& piece : request.prefix) piece.id ^= play.salt;
}

void ConversationPlayer::take(Request& request) {
  const DueTurn due = due_.top();
  due_.pop();
  --unsent_;
  fill(plays_[due.play], due.turn, request);
  request.pause = due.at - plays_[due.play].turns[due.turn].paused_since;
  sent_.try_emplace(request.id, due.play, due.turn);
  if (!workload_.concurrency) start_logged();
}

void ConversationPlayer::finished(const Request& request, Instant now) {
  const auto [number, turn] = sent_.extract(request.id).mapped();
  Play& play = plays_[number];
  const auto turns = log_.turns_of(*play.conversation);
  for (const TurnWait& wait : log_.waits_for(turns[turn])) {
    if (wait.turn >= std::ssize(play.turns)) continue;
    Play::Turn& next = play.turns[wait.turn];
    const Instant from = wait.counts_from_request ? request.arrival : now;
    next.due = std::max({next.due, now, from + paced(wait.pause_s)});
    if (turns[wait.turn].session == turns[turn].session) next.paused_since = now;
    if (--next.awaited == 0) schedule(number, wait.turn, next.due);
  }
  if (--play.unanswered > 0) return;
  free_plays_.push_back(number);
  if (workload_.concurrency) start_next_of_user(now + workload_.mean_pause * clock_factor_);
}

}  // namespace rackcast
