#include "sim/study/size/job/status.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {

std::string_view name_of(SizingStage stage) {
  constexpr std::array<std::string_view, 5> names{"waiting", "searching", "judging it whole",
                                                  "finding its range", "done"};
  return names.at(static_cast<std::size_t>(stage));
}

SizingStatus::SizingStatus(const SizingQuestion& question)
    : candidates_(question.candidates.size()), currency_(question.options.currency) {
  for (const Candidate& candidate : question.candidates) names_.push_back(candidate.name);
  if (question.present) names_.emplace_back("the present cluster");
  jobs_.resize(names_.size());
}

std::vector<JobStatus> SizingStatus::jobs() const {
  const std::lock_guard lock(mutex_);
  return jobs_;
}

void SizingStatus::update(std::size_t job, JobStatus status) {
  const std::lock_guard lock(mutex_);
  JobStatus& known = jobs_.at(job);
  const bool is_worse = status.stage == SizingStage::searching && known.gpus > 0 &&
                        (status.gpus == 0 || status.gpus > known.gpus);
  if (status.stage >= known.stage && !is_worse) known = std::move(status);
}

std::string to_text(const JobStatus& status, const std::string& currency) {
  std::string stage(name_of(status.stage));
  if (!status.outcome.empty()) return stage + "; " + status.outcome;
  if (status.layout.empty()) return stage;
  return fmt::format(
      "{}; {}{} GPUs{}, as {}", stage, status.stage < SizingStage::ranging ? "best so far " : "",
      with_commas(status.gpus),
      status.usd_per_year ? fmt::format(" for {} a year", sum_text(*status.usd_per_year, currency))
                          : "",
      status.layout);
}

Value describe_unfinished(const SizingStatus& status) {
  const std::vector<JobStatus> jobs = status.jobs();
  const auto job_fields = [&](std::size_t index) {
    const JobStatus& job = jobs[index];
    const bool has_best = !job.layout.empty();
    return Value::map({{"cluster", status.names()[index]},
                       {"stage", name_of(job.stage)},
                       {"is_final", job.stage >= SizingStage::ranging},
                       {"best_gpus", has_best ? Value(job.gpus) : Value()},
                       {"best_layout", has_best ? Value(job.layout) : Value()},
                       {"best_usd_per_year", job.usd_per_year},
                       {"text", to_text(job, status.currency())}});
  };
  Value candidates = Value::list();
  for (std::size_t index = 0; index < status.candidates(); ++index)
    candidates.push(job_fields(index));
  return Value::map(
      {{"format", size_format},
       {"rackcast", rackcast_version()},
       {"unfinished", true},
       {"winner", Value()},
       {"summary",
        "UNFINISHED: the sizing was interrupted, so there is no winner. A best so far has not been "
        "judged whole, and its count may still rise or fall."},
       {"candidates", candidates},
       {"present", jobs.size() > status.candidates() ? job_fields(jobs.size() - 1) : Value()}});
}

}  // namespace rackcast
