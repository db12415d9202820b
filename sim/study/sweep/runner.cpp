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
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / ranks->local_size, 1,
                    allowed);
}

/// A failure stops those who share the queue too.
void close_on_failure(auto& queue, const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    queue.closed = true;
    throw;
  }
}

/// Each lane simulates one point after another, as long as the queue gives it any.
void run_lanes(int lanes, const SweepSpace& space, auto& queue) {
  const auto lane = [&] {
    while (const std::optional<std::size_t> point = queue.next()) {
      // A thread that waits inside a point must not pick up a whole other lane meanwhile.
      queue.finish(tbb::this_task_arena::isolate([&] { return simulate_point(space, *point); }));
    }
  };
  parallel_for(lanes, [&](std::size_t) { close_on_failure(queue, lane); });
}

/// Rank 0's list of what is left, shared by its own lanes and the thread that serves the others.
struct SweepQueue {
  PointTable& table;
  const SweepOptions& options;
  const RowSink& keep;
  std::atomic<std::size_t> left = table.space().size() - table.finished();
  std::size_t cursor = 0;
  std::atomic<bool> closed = false;
  std::mutex mutex;

  std::optional<std::size_t> next() {
    const std::lock_guard lock(mutex);
    if (left == 0 || closed || (options.stop && options.stop())) return std::nullopt;
    while (table.has(cursor)) ++cursor;
    --left;
    return cursor++;
  }

  void finish(const SweepRow& row) {
    const std::lock_guard lock(mutex);
    table.add(row);
    if (keep) keep(row);
    if (options.progress) options.progress("points", table.finished(), table.space().size());
  }
};

std::string job_fingerprint(const SweepSpace& space) {
  return space.fingerprint() + std::string(rackcast_version());
}

Ranks::Message wait_for_message(Ranks& ranks) {
  for (;; std::this_thread::sleep_for(poll_interval)) {
    if (auto message = ranks.poll()) return *std::move(message);
  }
}

/// A rank sends a count and then its finished rows, a line each. It is answered with up to so many
/// points. A count of 0 is its last message.
void coordinate(Ranks& ranks, const SweepSpace& space, SweepQueue& queue) {
  const std::string fingerprint = job_fingerprint(space);
  for (int rank = 1; rank < ranks.size; ++rank) ranks.send(rank, fingerprint);
  for (int working = ranks.size - 1; working > 0;) {
    const Ranks::Message message = wait_for_message(ranks);
    const auto lines = split(trim(message.text), '\n');
    if (const std::size_t wanted = std::stoul(std::string(lines.front())); wanted == 0) {
      --working;
    } else {
      // Shares shrink towards the end, so that all ranks finish together.
      const std::size_t share = std::clamp<std::size_t>(queue.left / 4 / ranks.size, 1, wanted);
      std::string points;
      for (std::size_t taken = 0; taken < share; ++taken) {
        if (const auto point = queue.next()) points += std::to_string(*point) + " ";
      }
      ranks.send(message.from, points);
    }
    for (const std::string_view line : std::span(lines).subspan(1))
      queue.finish(parse_row(line, space.size()).value());
  }
}

/// Another rank's share of the points. The next batch is asked for before this one runs out.
class RemoteQueue {
 public:
  RemoteQueue(Ranks& ranks, int lanes) : ranks_(ranks), wanted_(lanes) { ask(); }

  std::atomic<bool> closed = false;

  std::optional<std::size_t> next() {
    if (closed) return std::nullopt;
    const std::lock_guard lock(mutex_);
    if (points_.empty() && asking_) {
      const std::string answer = wait_for_message(ranks_).text;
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
  SweepQueue queue{table, options, keep};
  std::future<void> coordinator;
  if (ranks != nullptr) {
    coordinator = std::async(std::launch::async, [&] {
      close_on_failure(queue, [&] { coordinate(*ranks, table.space(), queue); });
    });
  }
  run_lanes(lane_count(options.threads, ranks), table.space(), queue);
  if (coordinator.valid()) coordinator.get();
}

void serve_sweep(Ranks& ranks, const std::function<Value()>& load, int threads) {
  const std::string fingerprint = wait_for_message(ranks).text;
  const SweepSpace space(load());
  if (job_fingerprint(space) != fingerprint) throw other_inputs_error(ranks.rank);
  const int lanes = lane_count(threads, &ranks);
  RemoteQueue queue(ranks, lanes);
  run_lanes(lanes, space, queue);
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
