// RequestSource: merges new users, from a clock or a closed loop, with the turns of earlier ones.
#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <queue>
#include <unordered_map>

#include "sim/workload/conversations/player.hpp"
#include "sim/workload/synthetic/rejoining.hpp"
#include "sim/workload/trace_overlay.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {
namespace {

/// The offered load of a run without end is exact after so many requests, and at each doubling.
constexpr double first_scaled_requests = 500;

void fill_from_trace(const TraceOverlay& trace, int block_tokens, Request& request) {
  const TraceRow& row = trace.row();
  request.input_tokens = row.input_tokens;
  request.output_tokens = row.output_tokens;
  request.cached_tokens = row.cached_tokens;
  request.request_class = row.request_class;
  // Other users must not hit the first ones' cache.
  const std::uint64_t salt = trace.salt();
  request.session = row.session < 0 ? -1 : row.session ^ static_cast<std::int64_t>(salt >> 1);
  request.prefix.reserve(trace.hashes().size());
  int left = row.input_tokens;
  for (const std::uint64_t id : trace.hashes()) {
    if (left <= 0) break;
    request.prefix.push_back({id ^ salt, std::min(left, block_tokens)});
    left -= block_tokens;
  }
}

}  // namespace

struct RequestSource::State {
  /// A session's next turn, or a closed loop's client that is free for a new session.
  struct DueUser {
    Instant at;
    std::int64_t after_request = 0;  ///< Breaks ties.
    std::optional<Session> session;
    Duration pause;

    bool operator>(const DueUser& other) const {
      return std::pair(at, after_request) > std::pair(other.at, other.after_request);
    }
  };

  Workload workload;
  std::uint64_t seed;
  Random random;
  Duration think_time;
  /// The run cuts into steady traffic, so sessions cross both of its ends. Otherwise it holds whole
  /// sessions, as a benchmark does.
  bool cuts_in;
  std::int64_t unclaimed;  ///< Requests that are neither sent nor promised to a whole session.
  std::int64_t sessions = 0;
  std::int64_t clients = 0;  ///< Those whose first request has its time.
  std::int64_t taken = 0;
  Instant next_start;  ///< Of a new session, by the clock or by a client's first request.
  Instant next_rejoining = never;
  std::optional<ArrivalClock> clock;
  std::optional<TraceOverlay> trace;
  std::optional<ConversationPlayer> player;  ///< Where there is one, it makes every request.
  std::optional<RejoiningSessions> rejoining;
  std::vector<double> request_shares;  ///< By class, where clients start within their sessions.
  std::priority_queue<DueUser, std::deque<DueUser>, std::greater<>> due;
  std::unordered_map<std::int64_t, Session> awaiting_reply;  ///< By request id.

  State(Workload traffic, std::uint64_t run_seed)
      : workload(std::move(traffic)),
        seed(run_seed),
        random(random_for(TrafficStream::think, seed)),
        think_time(workload.mean_think_time()),
        cuts_in(!workload.opening_burst &&
                (workload.until_steady || workload.rate || think_time > Duration())),
        unclaimed(workload.until_steady || workload.duration
                      ? std::numeric_limits<std::int64_t>::max()
                      : workload.requests) {
    if (workload.conversations != nullptr) {
      player.emplace(workload, seed);
      return;
    }
    const double turns = workload.mean_turns();
    if (workload.replay) trace.emplace(*workload.replay, workload.scale);
    if (workload.rate && !workload.keeps_trace_times()) {
      const double scaled =
          workload.until_steady ? first_scaled_requests : static_cast<double>(workload.requests);
      clock.emplace(workload.arrivals, *workload.rate / turns,
                    std::max<std::int64_t>(1, std::llround(scaled / turns)),
                    random_for(TrafficStream::arrivals, seed));
    }
    if (cuts_in && turns > 1 + 1e-9) {
      if (clock) rejoining.emplace(workload, seed);
      for (const RequestClass& kind : workload.classes)
        request_shares.push_back(kind.share * kind.turns.mean());
    }
    if (trace) trace->advance();
    prepare_start();
  }

  Instant trace_arrival() const {
    const TraceSummary& played = workload.replay->summary;
    const auto own_rate = played.rate();
    if (!own_rate) return {};
    if (!workload.rate && workload.speedup == 1 && trace->lap() == 0) return trace->offset();
    const Duration laps = seconds(static_cast<double>(trace->lap() * played.rows) / *own_rate);
    return Instant{} + (laps + (trace->offset() - Instant{})) *
                           (*own_rate * workload.scale / *workload.offered_rate());
  }

  /// Clients who think are each somewhere in a pause, which ends after an exponential time.
  Instant first_request_of_client() {
    const std::int64_t thinking = *workload.concurrency - clients++;
    if (thinking <= 0) return never;
    if (!cuts_in || think_time == Duration()) return {};
    return next_start + think_time * (random.exponential() / static_cast<double>(thinking));
  }

  void prepare_start() {
    if (unclaimed == 0) return;
    if (workload.concurrency) {
      next_start = first_request_of_client();
    } else if (workload.keeps_trace_times()) {
      next_start = within_horizon(std::max(next_start, trace_arrival()));
    } else {
      next_start = within_horizon(Instant{} + (clock ? clock->next() : Duration()));
    }
  }

  void send_turn(Session session, Request& request) {
    session.next_turn(request);
    const bool thinks = workload.classes[request.request_class].think_time.value > 0;
    if (session.turns_left() > 0 || (workload.concurrency && thinks))
      awaiting_reply.emplace(request.id, session);
  }

  void send_later_turn(const Session& session, Request& request) {
    send_turn(session, request);
    if (rejoining) rejoining->count_later_turn(request.request_class);
    if (cuts_in) --unclaimed;
  }

  void start_session(bool is_new_client, Request& request) {
    if (trace) {
      fill_from_trace(*trace, workload.replay->trace->block_tokens, request);
      request.input_tokens += workload.images.all_tokens();
      if (--unclaimed > 0) trace->advance();
    } else {
      const Session session =
          is_new_client && !request_shares.empty()
              ? Session::under_way(workload.classes, draw_weighted(request_shares, random), 0, seed,
                                   sessions)
              : Session(workload.classes, seed, sessions,
                        cuts_in ? std::numeric_limits<std::int64_t>::max() : unclaimed);
      unclaimed -= cuts_in ? 1 : session.turns_left();
      send_turn(session, request);
    }
    if (is_new_client && workload.until_steady && request.id < *workload.concurrency) {
      // Replies of one length would keep clients in step for good, so each first one is part done.
      const auto done = static_cast<std::int32_t>(random.integer(0, request.output_tokens - 1));
      request.input_tokens += done;
      request.output_tokens -= done;
    }
    ++sessions;
  }

  /// Also retires the users for whom no request is left.
  Instant earliest() {
    if (player) return unclaimed > 0 ? player->next_arrival() : never;
    if (unclaimed == 0) next_start = never;
    if (unclaimed == 0 && cuts_in) return never;
    while (unclaimed == 0 && !due.empty() && !due.top().session) due.pop();
    const Instant other = due.empty() ? next_start : std::min(next_start, due.top().at);
    if (rejoining) next_rejoining = rejoining->next_before(other);
    return std::min(other, next_rejoining);
  }

  /// As a schedule's rate falls, so many of the users leave.
  bool stays(const Session& session, Instant before, Instant after) const {
    const std::vector<RatePhase>& schedule = workload.arrivals.schedule;
    if (!cuts_in || schedule.empty()) return true;
    const double then = rate_at(schedule, before - Instant{});
    return then > 0 && session.stays(rate_at(schedule, after - Instant{}) / then);
  }
};

RequestSource::RequestSource(const Workload& workload, std::uint64_t seed)
    : state_(std::make_unique<State>(workload, seed)), next_arrival_(state_->earliest()) {}

RequestSource::~RequestSource() = default;
RequestSource::RequestSource(RequestSource&& other) noexcept = default;
RequestSource& RequestSource::operator=(RequestSource&& other) noexcept = default;

bool RequestSource::is_spent() const {
  const Workload& workload = state_->workload;
  return (state_->player && state_->player->is_spent()) ||
         (state_->taken == workload.requests && !workload.until_steady && !workload.duration);
}

std::vector<Request> RequestSource::take_history() {
  return state_->player ? std::exchange(state_->player->history, {}) : std::vector<Request>();
}

Request RequestSource::take() {
  if (next_arrival_ == never) throw std::logic_error("no request is due");
  State& state = *state_;
  Request request{.id = state.taken++, .arrival = next_arrival_};
  if (state.player) {
    state.player->take(request);
    --state.unclaimed;
  } else if (state.next_start == next_arrival_) {
    state.start_session(state.workload.concurrency.has_value(), request);
    state.prepare_start();
  } else if (state.next_rejoining == next_arrival_) {
    state.send_later_turn(state.rejoining->take(), request);
  } else {
    const std::optional<Session> continued = state.due.top().session;
    request.pause = state.due.top().pause;
    state.due.pop();
    if (continued) {
      state.send_later_turn(*continued, request);
    } else {
      state.start_session(false, request);
    }
  }
  next_arrival_ = state.earliest();
  return request;
}

void RequestSource::finished(const Request& request, Instant now) {
  State& state = *state_;
  if (state.player) {
    state.player->finished(request, now);
    next_arrival_ = state.earliest();
    return;
  }
  if (!state.workload.concurrency && state.awaiting_reply.empty()) return;
  State::DueUser user{now, request.id};
  if (const auto waiting = state.awaiting_reply.extract(request.id)) {
    const Session& session = waiting.mapped();
    user.pause = session.think_time();
    user.at = now + user.pause;
    if (session.turns_left() > 0 && state.stays(session, request.arrival, user.at))
      user.session = session;
  }
  user.at = within_horizon(user.at);
  if (user.session || state.workload.concurrency) state.due.push(user);
  next_arrival_ = state.earliest();
}

}  // namespace rackcast
