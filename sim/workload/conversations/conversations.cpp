#include "sim/workload/conversations/conversations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "sim/workload/conversations/shared_prompts.hpp"
#include "sim/workload/trace.hpp"

namespace rackcast {
namespace {

/// Logs round their times, so a turn may seem to start this long before the last reply ended.
constexpr double clock_rounding_s = 1;

double seconds_between(const TraceRow& earlier, const TraceRow& later) {
  return static_cast<double>(later.ns - earlier.ns) / second_ns;
}

/// Works out who waits for whom among one conversation's rows.
class TurnLinker {
 public:
  TurnLinker(std::span<const TraceRow> rows, std::span<ConversationTurn> turns)
      : rows_(rows), turns_(turns), waits_(turns.size()) {
    for (int turn = 0; turn < std::ssize(turns); ++turn) {
      const auto [found, is_new] = numbers_.try_emplace(row_of(turn).session, sessions_.size());
      if (is_new) sessions_.emplace_back();
      sessions_[found->second].push_back(turn);
      turns[turn].session = found->second;
    }
  }

  /// Returns the number of sessions.
  int link(std::vector<TurnWait>& all_waits) {
    std::vector<std::vector<int>> awaited(turns_.size());
    for (const std::vector<int>& session : sessions_) {
      const auto parent = numbers_.find(row_of(session.front()).parent);
      const std::vector<int>* parents =
          parent != numbers_.end() ? &sessions_[parent->second] : nullptr;
      for (const int turn : session) {
        auto before = last_answered(session, turn);
        if (!before && parents != nullptr) before = last_answered(*parents, turn);
        if (before) awaited[turn].push_back(*before);
      }
      if (parents == nullptr) continue;
      const auto resumed =
          std::find_if(std::ranges::upper_bound(*parents, session.back()), parents->end(),
                       [&](int turn) { return had_ended(session.back(), turn); });
      if (resumed != parents->end()) awaited[*resumed].push_back(session.back());
    }
    for (int turn = 0; turn < std::ssize(turns_); ++turn) add_waits(turn, awaited[turn]);
    for (int turn = 0; turn < std::ssize(turns_); ++turn) {
      turns_[turn].first_wait = static_cast<std::uint32_t>(all_waits.size());
      turns_[turn].wait_count = static_cast<std::uint32_t>(waits_[turn].size());
      all_waits.insert(all_waits.end(), waits_[turn].begin(), waits_[turn].end());
    }
    return static_cast<int>(sessions_.size());
  }

 private:
  const TraceRow& row_of(int turn) const { return rows_[turns_[turn].row]; }

  bool had_ended(int earlier, int turn) const {
    return row_of(earlier).reply_s <=
           seconds_between(row_of(earlier), row_of(turn)) + clock_rounding_s;
  }

  /// Requests that the log shows to overlap did not wait for each other.
  std::optional<int> last_answered(const std::vector<int>& session, int turn) const {
    constexpr int most_overlapping = 64;
    auto earlier = std::ranges::lower_bound(session, turn);
    for (int tried = 0; earlier != session.begin() && tried < most_overlapping; ++tried) {
      --earlier;
      if (states_pause(*earlier, turn) || had_ended(*earlier, turn)) return *earlier;
    }
    return std::nullopt;
  }

  bool states_pause(int earlier, int turn) const {
    return row_of(turn).pause_s >= 0 && turns_[earlier].session == turns_[turn].session;
  }

  /// The pause follows the last of the replies. One that the log states includes the time of any
  /// sub-agents, so it can only be a bound beside them.
  void add_waits(int turn, std::span<const int> awaited) {
    const TraceRow& row = row_of(turn);
    turns_[turn].awaited = static_cast<int>(awaited.size());
    turns_[turn].start_s = static_cast<float>(seconds_between(row_of(0), row));
    double pause = HUGE_VAL;
    for (const int earlier : awaited) {
      const TraceRow& before = row_of(earlier);
      if (states_pause(earlier, turn)) {
        pause = std::min<double>(pause, row.pause_s);
      } else if (before.reply_s >= 0) {
        pause = std::clamp(seconds_between(before, row) - before.reply_s, 0.0, pause);
      }
    }
    for (const int earlier : awaited) {
      const bool is_known = states_pause(earlier, turn) || row_of(earlier).reply_s >= 0;
      waits_[earlier].push_back(
          {turn, static_cast<float>(is_known ? pause : seconds_between(row_of(earlier), row)),
           !is_known});
    }
  }

  std::span<const TraceRow> rows_;
  std::span<ConversationTurn> turns_;
  std::vector<std::vector<TurnWait>> waits_;
  std::unordered_map<std::int64_t, int> numbers_;
  std::vector<std::vector<int>> sessions_;
};

/// Each row's conversation, numbered in order of start. A row without a session is one by itself.
std::vector<int> conversation_numbers(std::span<const TraceRow> rows) {
  constexpr int deepest = 16;
  std::unordered_map<std::int64_t, std::int64_t> parents;
  for (const TraceRow& row : rows) {
    if (row.parent >= 0) parents.emplace(row.session, row.parent);
  }
  std::unordered_map<std::int64_t, int> known;
  std::vector<int> numbers;
  numbers.reserve(rows.size());
  for (const TraceRow& row : rows) {
    std::int64_t root = row.session;
    for (int depth = 0; depth < deepest && parents.contains(root); ++depth) root = parents[root];
    numbers.push_back(known.try_emplace(root, known.size()).first->second);
  }
  return numbers;
}

}  // namespace

bool has_conversations(const Trace& trace) {
  // Of prompts that are drawn independently, half are longer than the one before.
  constexpr double growing_share = 2.0 / 3;
  constexpr std::int64_t most_sampled = 500'000;
  if (trace.survey.sessions == 0) return false;
  std::unordered_map<std::int64_t, int> last_inputs;
  double later_turns = 0;
  double longer = 0;
  TraceCursor cursor(trace);
  for (std::int64_t index = 0; index < std::min(trace.summary.rows, most_sampled); ++index) {
    cursor.advance();
    const TraceRow& row = cursor.row();
    if (row.session < 0) continue;
    const int before = std::exchange(last_inputs[row.session], row.input_tokens);
    later_turns += before > 0 ? 1 : 0;
    longer += before > 0 && row.input_tokens > before ? 1 : 0;
  }
  return later_turns > 0 && longer >= growing_share * later_turns;
}

Conversations find_conversations(const Trace& trace) {
  if (trace.summary.rows > most_conversation_turns) {
    throw InputError({trace.options.path},
                     fmt::format("its conversations have more turns than the limit of {}; use a "
                                 "shorter part of the log, or set workload.conversations to false",
                                 with_commas(most_conversation_turns)));
  }
  std::vector<TraceRow> rows(trace.summary.rows);
  TraceCursor cursor(trace);
  for (std::int64_t index = 0; TraceRow & row : rows) {
    cursor.advance();
    row = cursor.row();
    if (row.session < 0) row.session = -2 - index++;
  }
  const std::vector<int> numbers = conversation_numbers(rows);
  Conversations log{.all = std::vector<Conversation>(std::ranges::max(numbers) + 1),
                    .turns = std::vector<ConversationTurn>(rows.size())};
  for (const int number : numbers) ++log.all[number].turn_count;
  for (std::uint32_t first = 0; Conversation & conversation : log.all) {
    conversation.first_turn = first;
    first += std::exchange(conversation.turn_count, 0);
  }
  SharedPrompts prompts = find_shared_prompts(trace, rows);
  log.pieces = std::move(prompts.pieces);
  log.reusable_tokens = prompts.reusable_tokens;
  for (int index = 0; index < std::ssize(rows); ++index) {
    const TraceRow& row = rows[index];
    Conversation& conversation = log.all[numbers[index]];
    conversation.last_ns = row.ns - trace.summary.first_ns;
    if (conversation.turn_count == 0) conversation.start_ns = conversation.last_ns;
    // What a session repeats is left to the simulated caches, whatever the log's own found.
    const bool is_first = prompts.opens_session[index];
    log.has_unseen_turns = log.has_unseen_turns || (is_first && row.turn > 0);
    log.turns[conversation.first_turn + conversation.turn_count++] = {
        .row = index,
        .input_tokens = row.input_tokens,
        .output_tokens = row.output_tokens,
        .cached_tokens = is_first ? row.cached_tokens : 0,
        .request_class = row.request_class,
        .unseen_turns = is_first ? row.turn : 0,
        .share = prompts.shares[index]};
  }
  for (Conversation& conversation : log.all) {
    const auto turns =
        std::span(log.turns).subspan(conversation.first_turn, conversation.turn_count);
    conversation.sessions = TurnLinker(rows, turns).link(log.waits);
    log.sessions += conversation.sessions;
  }
  log.knows_pauses = 2 * std::ranges::count(log.waits, true, &TurnWait::counts_from_request) <=
                     std::ssize(log.waits);
  return log;
}

std::vector<double> timeline_of(const Conversations& log, const Conversation& conversation,
                                Duration longest_pause, ReplyPace pace) {
  const auto turns = log.turns_of(conversation);
  const auto capped = [&](double pause) { return std::min(pause, longest_pause.value); };
  std::vector<double> times(turns.size() + 1);
  for (std::size_t index = 0; index < turns.size(); ++index) {
    const ConversationTurn& turn = turns[index];
    if (turn.awaited == 0) times[index] = capped(turn.start_s);
    const double end = times[index] + pace.of(turn.output_tokens);
    times.back() = std::max(times.back(), end);
    for (const TurnWait& wait : log.waits_for(turn)) {
      const double from = wait.counts_from_request ? times[index] : end;
      times[wait.turn] = std::max({times[wait.turn], end, from + capped(wait.pause_s)});
    }
  }
  return times;
}

Duration mean_pause_of(const Conversations& log, Duration longest_pause) {
  double total = 0;
  for (const Conversation& conversation : log.all)
    total += timeline_of(log, conversation, longest_pause, {}).back();
  return seconds(total /
                 static_cast<double>(std::max<std::size_t>(1, log.turns.size() - log.all.size())));
}

}  // namespace rackcast
