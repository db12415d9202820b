// Plays conversations as they happen: a turn is sent once the replies and the pause before it are
// over, so a faster server gets more work.
#pragma once

#include <deque>
#include <queue>
#include <unordered_map>

#include "sim/workload/conversations/conversations.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {

/// With `concurrency`, each user has one conversation after another. Otherwise each conversation
/// starts when the log says.
class ConversationPlayer {
 public:
  /// `workload` has conversations, and must outlive this.
  ConversationPlayer(const Workload& workload, std::uint64_t seed);

  /// `never` where no turn is due until a reply ends, or none is left.
  Instant next_arrival() const { return due_.empty() ? never : due_.top().at; }
  bool is_spent() const { return unsent_ == 0 && !has_more_conversations(); }
  /// Fills all but the request's id and arrival.
  void take(Request& request);
  void finished(const Request& request, Instant now);

  /// See RequestSource::take_history.
  std::vector<Request> history;

 private:
  /// A conversation that is being played.
  struct Play {
    struct Turn {
      Instant due;
      Instant paused_since;
      std::int32_t awaited = 0;
    };
    const Conversation* conversation = nullptr;
    std::uint64_t salt = 0;  ///< Makes its text and sessions differ from those of other plays.
    std::vector<Turn> turns;
    std::int32_t unanswered = 0;
  };
  struct DueTurn {
    Instant at;
    std::int64_t order = 0;
    int play = 0;
    int turn = 0;

    auto operator<=>(const DueTurn&) const = default;
  };

  bool has_more_conversations() const;
  Duration paced(double pause_s) const;
  int open(const Conversation& conversation, std::uint64_t copy);
  void schedule(int play, int turn, Instant at);
  void start(const Conversation& conversation, std::uint64_t copy, Instant at);
  void start_next_of_user(Instant at);
  void start_users_under_way();
  void cut_in(std::size_t number, double elapsed_s, std::vector<std::pair<double, Request>>& past);
  Instant next_logged_start() const;
  void start_logged();
  void fill(const Play& play, int turn, Request& request) const;

  const Workload& workload_;
  const Conversations& log_;
  const std::int64_t played_rows_;
  Random random_;
  double clock_factor_ = 1;  ///< On the log's times.
  Duration longest_pause_{HUGE_VAL};
  std::vector<std::size_t> order_;     ///< Of the conversations, for users.
  std::vector<std::uint64_t> copies_;  ///< Of each that users have begun.
  std::size_t next_ = 0;               ///< Within the lap.
  std::int64_t lap_ = 0;
  double owed_turns_ = 0;  ///< To the fraction of a copy.
  std::int64_t unsent_ = 0;
  std::int64_t scheduled_ = 0;
  std::deque<Play> plays_;
  std::vector<int> free_plays_;
  std::priority_queue<DueTurn, std::vector<DueTurn>, std::greater<>> due_;
  std::unordered_map<std::int64_t, std::pair<int, int>> sent_;  ///< Play and turn, by request id.
};

}  // namespace rackcast
