#include "calibrate/recorder.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "base/document.hpp"
#include "base/text.hpp"

namespace rackcast::bench {

std::string encode(const Report& report) {
  const auto& [kind, timing, note] = report.outcome;
  return to_json(Value::list({report.stage, report.job, report.rank, static_cast<int>(kind),
                              timing.median.value, timing.spread, timing.samples, note}));
}

Report decode_report(const std::string& message) {
  const std::vector<Value> fields = parse_json(message, "a rank's report").items();
  const auto whole = [&](int index) { return static_cast<int>(fields.at(index).as_number()); };
  const Timing timing{seconds(fields.at(4).as_number()), fields.at(5).as_number(), whole(6)};
  const Outcome outcome{static_cast<Outcome::Kind>(whole(3)), timing, fields.at(7).as_text()};
  return {whole(0), whole(1), whole(2), outcome};
}

std::string rough_time(Duration time) {
  constexpr double most_seconds = 100;
  if (time.value < most_seconds) return fmt::format("{:.0f} s", std::max(time.value, 1.0));
  return fmt::format("{:.0f} min", time.value / 60);
}

Duration time_left(Duration remaining_cost, Duration done_cost, Duration elapsed) {
  constexpr Duration prior = seconds(10);
  return std::max(remaining_cost, Duration()) * ((elapsed + prior) / (done_cost + prior));
}

Recorder::Recorder(const Plan& plan, Journal& journal) : plan_(plan), journal_(journal) {
  for (const Stage& stage : plan.stages) {
    for (const Job& job : stage.jobs) {
      if (journal.find(stage, job)) {
        ++rows_kept;
      } else {
        ++due_;
        due_cost_ += job.cost;
      }
    }
  }
}

std::string Recorder::pending(const Stage& stage) const {
  std::string flags;
  for (const Job& job : stage.jobs) flags += journal_.find(stage, job) ? '0' : '1';
  return flags;
}

void Recorder::record(const Report& report) {
  const Stage& stage = plan_.stages.at(report.stage);
  const Job& job = stage.jobs.at(report.job);
  const Outcome& outcome = report.outcome;
  if (outcome.kind == Outcome::Kind::measured) {
    journal_.append(stage, job, outcome.timing, report.rank);
    ++rows_added;
  } else if (outcome.kind == Outcome::Kind::skipped) {
    ++skipped_[outcome.note];
  } else {
    tell(wrong.emplace_back(fmt::format("wrong result in {} on {}", to_text(job), outcome.note)));
  }
  ++done_;
  done_cost_ += job.cost;
  show_progress(stage);
}

std::vector<std::string> Recorder::skipped() const {
  std::vector<std::string> lines;
  lines.reserve(skipped_.size());
  for (const auto& [reason, count] : skipped_) {
    lines.push_back(fmt::format("skipped {} of the planned rows: {}", count, reason));
  }
  return lines;
}

void Recorder::show_progress(const Stage& stage) {
  constexpr std::chrono::seconds interval{5};
  const Clock::time_point now = Clock::now();
  if (now < next_line_) return;
  next_line_ = now + interval;
  const Duration elapsed = seconds(std::chrono::duration<double>(now - start_).count());
  tell(fmt::format("[{}/{}] {}; about {} left", done_, due_, stage.name,
                   rough_time(time_left(due_cost_ - done_cost_, done_cost_, elapsed))));
}

void tell(const std::string& line) { std::fputs((printable(line, "\n") + '\n').c_str(), stderr); }

}  // namespace rackcast::bench
