// A replica's steps while its batches only decode; see Replica::Coast.
#include <cmath>

#include "sim/serving/replica.hpp"

namespace rackcast {
namespace {

/// Fewer would not repay the steps that are priced to find the line. With more, what routers see of
/// the caches would be stale.
constexpr int fewest_coasted = 5;
constexpr int most_coasted = 64;

}  // namespace

Duration Replica::time_ahead(int steps) {
  std::vector<RankWork>& work = context_.work_ahead;
  work.assign(schedulers.size(), {});
  context_.windowed_ahead.resize(std::max(work.size(), context_.windowed_ahead.size()));
  for (std::size_t rank = 0; rank < work.size(); ++rank) {
    const Decodes& decodes = *schedulers[rank].queues.batches.front().decodes;
    if (decodes.size() > 0) decodes.describe_step(steps, work[rank], context_.windowed_ahead[rank]);
  }
  return costs_.front().step(work, 0).cost.total();
}

/// Step times bend at the points at which contexts are priced, so three must lie on one line.
bool Replica::start_coast(Duration time) {
  std::int64_t quiet = most_coasted;
  for (const Scheduler& scheduler : schedulers) {
    quiet = std::min(quiet, scheduler.quiet_steps());
    if (quiet < fewest_coasted) return false;
  }
  // Drafts give fractions of a token a step, and contexts are rounded to whole ones.
  const Duration slack = time * (pool_.engine.speculation.draft_tokens > 0 ? 1e-3 : 1e-11);
  const Duration first_drift = time_ahead(1) - time;
  for (auto steps = static_cast<int>(quiet); steps >= fewest_coasted; steps /= 3) {
    const Duration rise = time_ahead(steps) - time;
    if (std::abs((rise - first_drift * steps).value) > slack.value) continue;
    coast_ = {steps, (coast_.number + 1) % INT32_MAX, time, rise / steps};
    Instant end = stages_.front().step_end;
    for (int step = 1; step <= steps; ++step) end = end + coast_.time_of(step);
    context_.events.push(
        {.at = end, .kind = Event::Kind::coast_done, .slot = coast_.number, .subject = this});
    return true;
  }
  return false;
}

/// Ends the coast in the step that is running now.
void Replica::catch_up(Instant now) {
  StageState& stage = stages_.front();
  Slot& slot = slots_.front();
  const Instant start = stage.step_end;
  const int planned = std::exchange(coast_.steps, 0);
  int steps = 0;
  while (steps < planned && stage.step_end < now) {
    stage.step_start = stage.step_end;
    for (Scheduler& scheduler : schedulers)
      scheduler.finish(scheduler.queues.batches.front(), stage.step_start);
    if (++steps_since_poll_ >= pool_.engine.poll_steps) steps_since_poll_ = 0;
    plan_slot(0, stage.step_start);
    stage.step_end = stage.step_start + coast_.time_of(++steps);
  }
  if (steps == 0) return;

  // The last step's parts, scaled, stand for those of all.
  const Step last = costs_.front().step(slot.work, steps);
  const Duration time = (coast_.time_of(1) + coast_.time_of(steps)) * (steps / 2.0);
  busy_time += time;
  outcome_.time.add(last.cost, time / last.cost.total());
  count_steps(slot, last, steps);
  Instant at = start;
  for (int step = 1; step <= steps && context_.records_span(); ++step) {
    Cost cost;
    cost.add(last.cost, coast_.time_of(step) / last.cost.total());
    context_.outcome.timeline.steps.push_back({pool_index_, index_, 0, at, cost, slot.decodes});
    at = at + coast_.time_of(step);
  }
}

void Replica::interrupt_coast(Instant now) {
  catch_up(now);
  context_.events.push({.at = stages_.front().step_end, .subject = this});
}

void Replica::finish_coast(int number, Instant now) {
  if (coast_.steps == 0 || number != coast_.number) return;  // It was interrupted.
  catch_up(now);
  finish_stage(0, now);
}

}  // namespace rackcast
