#include "calibrate/watchdog.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "base/text.hpp"

namespace rackcast::bench {
namespace {

enum Tag : int { post_tag, question_tag, answer_tag };

constexpr std::chrono::milliseconds patrol_interval{10};
constexpr std::chrono::seconds answer_time{2};
/// Time for results that are on their way to reach the files.
constexpr std::chrono::milliseconds last_posts{200};
constexpr unsigned abort_seconds = 10;

struct Message {
  int from = 0;
  std::string text;
};

std::optional<Message> poll(const Team& team, Tag tag) {
  int arrived = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, team.comm(), &arrived, &status);
  if (arrived == 0) return std::nullopt;
  int length = 0;
  MPI_Get_count(&status, MPI_CHAR, &length);
  Message message{status.MPI_SOURCE, std::string(length, '\0')};
  MPI_Recv(message.text.data(), length, MPI_CHAR, message.from, tag, team.comm(),
           MPI_STATUS_IGNORE);
  return message;
}

void send(const Team& team, int to, Tag tag, const std::string& text) {
  MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, to, tag, team.comm());
}

std::string names_of(const Layout& layout, const std::vector<int>& ranks) {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(ranks.size(), most_named); ++i) {
    names.push_back(layout.name_of_rank(ranks[i]));
  }
  if (ranks.size() > most_named) names.push_back(fmt::format("{} more", ranks.size() - most_named));
  return join(names, ", ");
}

}  // namespace

std::string diagnose(const Layout& layout, int asker, std::span<const std::string> answers) {
  std::map<std::string, std::vector<int>> working;
  for (int rank = 0; rank < std::ssize(answers); ++rank)
    if (answers[rank] != waiting) working[answers[rank]].push_back(rank);
  if (const auto silent = working.find(""); silent != working.end()) {
    return fmt::format("no answer from {}, while rank {} was {}", names_of(layout, silent->second),
                       asker, answers[asker]);
  }
  if (working.empty()) return "all ranks are waiting for each other";
  if (answers[asker] == waiting) return {};
  std::vector<std::string> lines;
  lines.reserve(working.size());
  for (const auto& [what, ranks] : working) {
    lines.push_back(fmt::format("{} still {}", names_of(layout, ranks), what));
  }
  return join(lines, "; ");
}

Watch::Watch(const Team& world, Layout layout, Duration limit, Receiver receiver)
    : world_(world),
      own_(*world.split(0, world.rank())),
      layout_(std::move(layout)),
      limit_(limit),
      receiver_(std::move(receiver)) {}

void Watch::begin(std::string_view activity) {
  const std::scoped_lock lock(mutex_);
  step_ = {std::string(activity)};
}

void Watch::post(const std::string& message) {
  if (world_.rank() != 0) return send(own_, 0, post_tag, message);
  const std::scoped_lock lock(receiving_);
  receiver_(message);
}

void Watch::meet() {
  begin(waiting);
  world_.barrier();
  // Messages keep their order, so rank 0 takes this empty one only after our earlier ones.
  if (world_.rank() != 0) MPI_Ssend(nullptr, 0, MPI_CHAR, 0, post_tag, own_.comm());
  world_.barrier();
  const std::scoped_lock see_the_receivers_writes(receiving_);
}

void Watch::fail(const std::string& cause) {
  end_job(fmt::format("{} failed while {}: {}", layout_.name_of_rank(world_.rank()),
                      step().activity, cause));
}

Watch::Step Watch::step() const {
  const std::scoped_lock lock(mutex_);
  return step_;
}

void Watch::patrol(const std::stop_token& stop) {
  const std::chrono::duration<double> limit(limit_.value);
  Clock::time_point quiet_since;  // The last roll call that found nothing wrong.
  while (!stop.stop_requested()) {
    serve();
    const Step current = step();
    if (Clock::now() - std::max(current.start, quiet_since) <= limit) continue;
    call_roll(current);
    quiet_since = Clock::now();
  }
}

void Watch::serve() {
  std::this_thread::sleep_for(patrol_interval);
  if (world_.size() == 1) return;
  while (true) {
    while (const auto question = poll(own_, question_tag))
      send(own_, question->from, answer_tag, step().activity);
    const std::optional<Message> message = poll(own_, post_tag);
    if (!message) return;
    try {
      if (!message->text.empty()) post(message->text);
    } catch (const std::exception& error) {
      end_job(error.what());
    }
  }
}

void Watch::call_roll(const Step& overdue) {
  const bool waits = overdue.activity == waiting;
  std::vector<std::string> answers(world_.size());
  for (int rank = 0; rank < world_.size(); ++rank) {
    if (rank == world_.rank()) continue;
    MPI_Request request = MPI_REQUEST_NULL;  // Not waited for, since the other rank may be dead.
    MPI_Isend(nullptr, 0, MPI_CHAR, rank, question_tag, own_.comm(), &request);
    MPI_Request_free(&request);
  }
  const auto listen = [&](Clock::duration time) {
    for (const auto end = Clock::now() + time; world_.size() > 1 && Clock::now() < end;) {
      serve();
      while (const auto answer = poll(own_, answer_tag)) answers[answer->from] = answer->text;
    }
  };
  // A rank that only waits may be in a healthy job, so it gives a slow answer more time.
  const Duration patience = waits ? limit_ / 8 : Duration();
  listen(answer_time + std::chrono::milliseconds(static_cast<int>(in_ms(patience))));
  answers[world_.rank()] = overdue.activity;
  const std::string finding = diagnose(layout_, world_.rank(), answers);
  // Many ranks overrun together. The others give the lowest time to speak for them all.
  const auto speaks = [&](const auto& other) {
    return !other.empty() && (waits || other != waiting);
  };
  if (!finding.empty() && std::any_of(answers.begin(), answers.begin() + world_.rank(), speaks))
    listen(answer_time);
  if (finding.empty() || step().start != overdue.start) return;
  end_job(fmt::format("no progress in {}: {}", to_text(limit_), finding));
}

void Watch::end_job(const std::string& message) const {
  alarm(abort_seconds);  // In case MPI itself hangs.
  const char* advice = "Finished rows are saved; the same command resumes.";
  std::fputs(fmt::format("rackcast-calibrate: {}\n{}\n", message, advice).c_str(), stderr);
  if (world_.size() > 1) {
    std::this_thread::sleep_for(last_posts);
    MPI_Abort(world_.comm(), EXIT_FAILURE);
  }
  std::_Exit(EXIT_FAILURE);
}

}  // namespace rackcast::bench
