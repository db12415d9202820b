#include "sim/study/size/job/colleagues.hpp"

#include <thread>

#include "base/parallel.hpp"
#include "sim/study/size/fleet/groups/layouts.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {
namespace {

constexpr auto news_interval = std::chrono::milliseconds(250);

/// Rank 0 has the last turn, since it also puts the others' answers together.
int rank_for(std::size_t job, const Ranks& ranks) {
  return static_cast<int>((job + 1) % ranks.size);
}

struct News {
  std::size_t job = 0;
  JobStatus status;
  std::string report;  ///< In a job's last message: the fingerprint and then the ledger.

  void for_each_member(const auto& visit) {
    auto& [stage, layout, gpus, usd_per_year, outcome] = status;
    [&](auto&... members) { (visit(members), ...); }(job, stage, layout, gpus, usd_per_year,
                                                     outcome, report);
  }
};

}  // namespace

Colleagues::Colleagues(Ranks& ranks, std::string fingerprint, SizingStatus& status)
    : ranks_(ranks),
      fingerprint_(std::move(fingerprint)),
      reports_(status.names().size()),
      listener_(std::async(std::launch::async, [this, &status] { listen(status); })) {}

bool Colleagues::have(std::size_t job) const { return rank_for(job, ranks_) != 0; }

void Colleagues::listen(SizingStatus& status) {
  while (!is_leaving_) {
    const std::optional<Ranks::Message> message = ranks_.poll();
    if (!message) {
      std::this_thread::sleep_for(news_interval / 25);
      continue;
    }
    News news;
    Unpacker unpacker{message->text};
    news.for_each_member([&](auto& member) { unpacker.get(member); });
    status.update(news.job, news.status);
    if (!news.report.empty()) reports_.at(news.job).set_value(std::move(news.report));
  }
}

std::shared_ptr<Ledger> Colleagues::ledger_of(std::size_t job) {
  const std::string report = reports_.at(job).get_future().get();
  if (!report.starts_with(fingerprint_)) throw other_inputs_error(rank_for(job, ranks_));
  auto ledger = std::make_shared<Ledger>();
  ledger->add_packed(std::string_view(report).substr(fingerprint_.size()));
  return ledger;
}

void serve_sizing(Ranks& ranks, const std::string& fingerprint, const SizingQuestion& question) {
  SizingStatus status(question);
  std::vector<std::size_t> jobs;
  for (std::size_t job = 0; job < status.names().size(); ++job) {
    if (rank_for(job, ranks) == ranks.rank) jobs.push_back(job);
  }
  std::mutex mutex;
  std::vector<bool> is_reported(status.names().size());
  const auto tell = [&](std::size_t job, const std::string& report) {
    const std::lock_guard lock(mutex);
    if (is_reported[job]) return;
    is_reported[job] = !report.empty();
    Packer packer;
    News{job, status.jobs()[job], report}.for_each_member(
        [&](const auto& member) { packer.put(member); });
    ranks.send(0, packer.bytes);
  };
  auto work = std::async(std::launch::async, [&] {
    const std::vector<OwnedLayouts> owned =
        jobs.empty() ? std::vector<OwnedLayouts>() : owned_layouts(question);
    parallel_for(jobs.size(), [&](std::size_t index) {
      const auto ledger = std::make_shared<Ledger>();
      SizeResult unused{.candidates = std::vector<SizedCandidate>(question.candidates.size())};
      try {
        do_job(question, owned, jobs[index], ledger, status, unused);
      } catch (const InputError&) {
        // Rank 0 comes to the same error, and reports it once.
      }
      tell(jobs[index], fingerprint + ledger->packed());
    });
  });
  while (work.wait_for(news_interval) == std::future_status::timeout) {
    for (const std::size_t job : jobs) tell(job, "");
  }
  work.get();
}

}  // namespace rackcast
