#include "sim/study/sweep/runner.hpp"

#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/profile.hpp"

namespace rackcast {
namespace {

using SweepClock = std::chrono::steady_clock;

/// Waiting ranks sleep: MPI's own waits spin, which would take a core from the simulations.
constexpr auto poll_interval = std::chrono::microseconds(500);
/// A rank asks for about this much work at a time, so asking costs it a hundredth of its time.
constexpr auto batch_time = std::chrono::milliseconds(100);

int lane_count(int threads, const Ranks* ranks) {
  const int allowed = tbb::this_task_arena::max_concurrency();
  if (threads > 0) return std::min(threads, allowed);
  if (ranks == nullptr) return allowed;
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / ranks->local_size(), 1,
                    allowed);
}

/// Each lane simulates one point after another, as long as `next` gives it any.
void run_lanes(int lanes, const SweepSpace& space,
               const std::function<std::optional<std::size_t>()>& next,
               const std::function<void(SweepRow)>& finish) {
  std::atomic<bool> failed = false;
  parallel_for(lanes, [&](std::size_t) {
    try {
      while (const auto point = failed ? std::nullopt : next()) {
        // A thread that waits inside a point must not pick up a whole other lane meanwhile.
        finish(tbb::this_task_arena::isolate([&] { return simulate_point(space, *point); }));
      }
    } catch (...) {
      failed = true;
      throw;
    }
  });
}

/// Rank 0's list of what is left, shared by its own lanes and the thread that serves the others.
class SweepQueue {
 public:
  SweepQueue(PointTable& table, const SweepOptions& options, const RowSink& keep,
             std::size_t takers)
      : table_(table),
        options_(options),
        keep_(keep),
        takers_(takers),
        left_(table.space().size() - table.finished()) {}

  /// Shares shrink towards the end, so that all ranks finish together.
  std::vector<std::size_t> take(std::size_t wanted) {
    const std::lock_guard lock(mutex_);
    wanted = std::min(wanted, std::max<std::size_t>(1, left_ / (4 * takers_)));
    std::vector<std::size_t> points;
    if (closed_ || (options_.stop && options_.stop())) return points;
    for (; points.size() < wanted && next_ < table_.space().size(); ++next_) {
      if (!table_.has(next_)) points.push_back(next_);
    }
    left_ -= points.size();
    return points;
  }

  void finish(const SweepRow& row) {
    const std::lock_guard lock(mutex_);
    table_.add(row);
    if (keep_) keep_(row);
    if (options_.progress) options_.progress("points", table_.finished(), table_.space().size());
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }

 private:
  std::mutex mutex_;
  PointTable& table_;
  const SweepOptions& options_;
  const RowSink& keep_;
  std::size_t takers_;
  std::size_t left_;
  std::size_t next_ = 0;
  bool closed_ = false;
};

std::string job_fingerprint(const SweepSpace& space) {
  return space.fingerprint() + std::string(rackcast_version());
}

/// A rank sends a count and then its finished rows, a line each. It is answered with up to so many
/// points. A count of 0 is its last message.
void coordinate(Ranks& ranks, const SweepSpace& space, SweepQueue& queue) {
  const std::string fingerprint = job_fingerprint(space);
  for (int rank = 1; rank < ranks.size(); ++rank) ranks.send(rank, fingerprint);
  for (int working = ranks.size() - 1; working > 0;) {
    const auto message = ranks.poll();
    if (!message) {
      std::this_thread::sleep_for(poll_interval);
      continue;
    }
    const auto lines = split(trim(message->text), '\n');
    if (const std::size_t wanted = std::stoul(std::string(lines.front())); wanted == 0) {
      --working;
    } else {
      std::string points;
      for (const std::size_t point : queue.take(wanted)) points += std::to_string(point) + " ";
      ranks.send(message->from, points);
    }
    for (const std::string_view line : std::span(lines).subspan(1))
      queue.finish(parse_row(line, space.size()).value());
  }
}

std::string wait_for_message(Ranks& ranks) {
  for (;; std::this_thread::sleep_for(poll_interval)) {
    if (auto message = ranks.poll()) return std::move(message->text);
  }
}

/// Another rank's share of the points. The next batch is asked for before this one runs out.
class RemoteQueue {
 public:
  RemoteQueue(Ranks& ranks, int lanes) : ranks_(ranks), wanted_(lanes) { ask(); }

  std::optional<std::size_t> take() {
    const std::lock_guard lock(mutex_);
    if (points_.empty() && asking_) {
      const std::string answer = wait_for_message(ranks_);
      for (const std::string_view point : split_words(answer))
        points_.push_back(std::stoul(std::string(point)));
      asking_ = false;
      const bool quick = SweepClock::now() - asked_ < batch_time;
      wanted_ = quick ? 2 * points_.size() : ceil_div<std::size_t>(points_.size(), 2);
    }
    if (points_.empty()) return std::nullopt;
    const std::size_t point = points_.front();
    points_.pop_front();
    if (points_.empty()) ask();
    return point;
  }

  void finish(const SweepRow& row) {
    const std::lock_guard lock(mutex_);
    rows_ += to_line(row);
  }

  void leave() { ranks_.send(0, "0\n" + rows_); }

 private:
  void ask() {
    ranks_.send(0, std::to_string(wanted_) + "\n" + std::exchange(rows_, {}));
    asking_ = true;
    asked_ = SweepClock::now();
  }

  std::mutex mutex_;
  Ranks& ranks_;
  std::size_t wanted_;
  std::deque<std::size_t> points_;
  std::string rows_;
  bool asking_ = false;
  SweepClock::time_point asked_;
};

}  // namespace

void fill(PointTable& table, const SweepOptions& options, const RowSink& keep, Ranks* ranks) {
  SweepQueue queue(table, options, keep, ranks != nullptr ? ranks->size() : 1);
  const auto closing_on_failure = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      queue.close();
      throw;
    }
  };
  std::future<void> coordinator;
  if (ranks != nullptr) {
    coordinator = std::async(std::launch::async, closing_on_failure,
                             [&] { coordinate(*ranks, table.space(), queue); });
  }
  const auto next = [&] {
    const std::vector<std::size_t> points = queue.take(1);
    return points.empty() ? std::nullopt : std::optional(points.front());
  };
  closing_on_failure([&] {
    run_lanes(lane_count(options.threads, ranks), table.space(), next,
              [&](const SweepRow& row) { queue.finish(row); });
  });
  if (coordinator.valid()) coordinator.get();
}

void serve_sweep(Ranks& ranks, const std::function<Value()>& load, int threads) {
  const std::string fingerprint = wait_for_message(ranks);
  const SweepSpace space(load());
  if (job_fingerprint(space) != fingerprint) {
    throw InputError(
        "rank " + std::to_string(ranks.rank()) +
        " reads other files than rank 0 or is another release; every machine needs the same");
  }
  const int lanes = lane_count(threads, &ranks);
  RemoteQueue queue(ranks, lanes);
  run_lanes(
      lanes, space, [&] { return queue.take(); }, [&](const SweepRow& row) { queue.finish(row); });
  queue.leave();
}

Value sweep(const Value& document, const SweepOptions& options) {
  const SweepSpace space(document);
  PointTable table(space);
  fill(table, options);
  if (table.finished() < space.size()) throw std::runtime_error("the sweep was stopped");
  return table.describe();
}

}  // namespace rackcast
