#include "sim/study/judge/replica_bounds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "sim/study/size/search/least_passing.hpp"

namespace rackcast {
namespace {

/// Step times are not smooth in the batch, and a sample's means are not the run's, so the bounds
/// are raised by this factor, lest they rule out a deployment that would pass.
constexpr double bound_margin = 1.1;

/// `seen` has the tokens of each piece so far.
int unseen_tokens(const Request& request, std::unordered_map<std::uint64_t, int>& seen) {
  int shared = 0;
  for (const PrefixPiece& piece : request.prefix) {
    int& known = seen[piece.id];
    shared += std::min(known, piece.tokens);
    known = std::max(known, piece.tokens);
  }
  return std::max(
      1, request.input_tokens - std::max({shared, request.cached_tokens, request.history_tokens}));
}

RankWork decoding(int batch, double context) {
  return {.decodes = batch, .context = std::llround(batch * context)};
}

bool binds_the_middle(const Limit& limit) { return limit.percentile.value_or(50) >= 50; }

/// Each client finishes a request within its pause and the limits' sum.
double closed_loop_rate(const ScenarioSpec& scenario, double output) {
  const Workload& workload = scenario.workload;
  const auto limit_on = [&](Metric metric) {
    const auto found = std::ranges::find_if(scenario.slo.limits, [&](const Limit& limit) {
      return limit.metric == metric && !limit.scope && limit.percentile.value_or(90) >= 90;
    });
    return found != scenario.slo.limits.end() ? found->limit.value : HUGE_VAL;
  };
  return workload.concurrency.value_or(0) /
         (workload.mean_think_time().value +
          std::min(limit_on(Metric::e2e),
                   limit_on(Metric::ttft) + output * limit_on(Metric::tpot)));
}

}  // namespace

Demand sample_demand(const Workload& workload, std::uint64_t seed, std::size_t requests,
                     const std::function<bool(const Request&)>& is_served) {
  Demand demand;
  RequestSource source(workload, seed);
  std::unordered_map<std::uint64_t, int> seen;
  const std::vector<int> longest = workload.longest_replies();
  while (source.next_arrival() != never && demand.fresh_sorted.size() < requests) {
    const Request request = source.take();
    source.finished(request, request.arrival);
    const bool served = is_served(request);
    const double input = served ? request.input_tokens : 1;
    const double output = served ? request.output_tokens : 1;
    demand.fresh += demand.fresh_sorted.emplace_back(served ? unseen_tokens(request, seen) : 1);
    // Of what a request reuses, only its session's history is surely not shared with others.
    const bool has_history = served && request.history_tokens > 0;
    demand.own += has_history ? input - request.common_tokens : demand.fresh_sorted.back();
    demand.input += input;
    demand.output += output;
    demand.context += output * (input + output / 2);
    demand.longest_reply += output * (served ? longest_reply(longest, request) : 1);
  }
  demand.context /= demand.output;
  demand.longest_reply /= demand.output;
  for (double* sum : {&demand.input, &demand.fresh, &demand.own, &demand.output})
    *sum /= static_cast<double>(demand.fresh_sorted.size());
  std::ranges::sort(demand.fresh_sorted);
  return demand;
}

Demand demand_of(const ScenarioSpec& scenario) {
  const Workload& workload = scenario.workload;
  const std::size_t sampled = workload.replay ? 50'000 : 10'000;
  Demand demand = sample_demand(workload, scenario.seed, sampled, [&](const Request& request) {
    return std::int64_t{request.input_tokens} + request.output_tokens <=
           scenario.system.model.max_context;
  });
  if (!workload.is_batch())
    demand.rate = workload.offered_rate().value_or(closed_loop_rate(scenario, demand.output));
  return demand;
}

ReplicaBounds::ReplicaBounds(const Pool& pool, const Demand& demand, std::vector<Limit> limits)
    : pool_(pool), demand_(demand), limits_(std::move(limits)) {
  // The demand is that of all classes together.
  std::erase_if(limits_, [](const Limit& limit) { return limit.scope != nullptr; });
  for (std::size_t stage = 0; stage < pool_.stages.size(); ++stage) {
    stages_.emplace_back(pool_, pool_.stages[stage], pool_.replicas.front().links[stage]);
  }
}

/// Through all stages. Launching is taken as hidden.
Duration ReplicaBounds::pass_time(const RankWork& work, bool on_every_rank) {
  std::vector<RankWork> ranks(pool_.layout.dp, on_every_rank ? work : RankWork());
  ranks.front() = work;
  Duration time;
  for (StepCosts& stage : stages_) time += stage.step(ranks).cost.total();
  return time;
}

/// Prompts of the mean length: uneven ones need more attention.
RankWork ReplicaBounds::with_prompts(RankWork work, int tokens) const {
  const int chunks = std::max(1, static_cast<int>(std::lround(tokens / demand_.fresh)));
  const int length = tokens / chunks;
  const double before = demand_.input - demand_.fresh + std::max(0.0, demand_.fresh - length) / 2;
  for (int chunk = 0; chunk < chunks; ++chunk)
    work.add_chunk(length, static_cast<int>(before), false);
  return work;
}

/// Its chunks follow each other through the stages.
Duration ReplicaBounds::lone_prompt_time(int tokens, int budget) {
  const int chunks = ceil_div(tokens, budget);
  const int length = tokens / chunks;
  RankWork middle;
  middle.add_chunk(length, (tokens - length) / 2, false);
  return pass_time(middle, false) * (chunks + pool_.layout.pp - 1) / pool_.layout.pp;
}

/// The least room that a running sequence takes, on average: its share of its context, or the limit
/// that it declared where that is reserved. The engine cuts that limit, but to no less than fills
/// the context.
std::int32_t ReplicaBounds::held_tokens() const {
  const EngineSettings& engine = pool_.engine;
  double tokens = demand_.context * demand_.own / demand_.input;
  if (engine.admission == Admission::completion) {
    const double declared =
        engine.declared_output_tokens ? *engine.declared_output_tokens : demand_.longest_reply;
    const double room = static_cast<double>(pool_.context_tokens) - (demand_.input - demand_.own);
    tokens = std::max(tokens, std::min(declared, room));
  }
  return static_cast<std::int32_t>(std::max(1.0, tokens));
}

/// The time between a sequence's tokens, with the prompts that keep the batch full: spread over
/// all steps or gathered in a few, whichever is cheaper.
Duration ReplicaBounds::token_time(int batch, Phase phase, int budget) {
  const double accepted =
      1 + pool_.engine.speculation.draft_tokens * pool_.engine.speculation.acceptance;
  const RankWork decodes = decoding(batch, demand_.context);
  const Duration plain = pass_time(decodes);
  if (phase == Phase::decode) return plain / accepted;
  const double prompt_tokens = batch * accepted * demand_.fresh / demand_.output;
  Duration time =
      plain + (pass_time(with_prompts(decodes, budget)) - plain) * (prompt_tokens / budget);
  if (prompt_tokens >= 1 && prompt_tokens < budget)
    time = std::min(time, pass_time(with_prompts(decodes, static_cast<int>(prompt_tokens))));
  return time / accepted;
}

std::optional<ReplicaBound> ReplicaBounds::missed_alone(Phase phase, int budget) {
  const std::vector<int>& prompts = demand_.fresh_sorted;
  for (const Limit& limit : limits_) {
    Duration least;
    if (limit.metric == Metric::ttft && phase != Phase::decode) {
      // A sample's last ranks are too noisy to bound by.
      constexpr double highest_share = 0.98;
      const double share = std::min(limit.percentile.value_or(0) / 100, highest_share);
      const int tokens =
          limit.percentile
              ? prompts[static_cast<std::size_t>(share * static_cast<double>(prompts.size()))]
              : static_cast<int>(demand_.fresh);
      least = lone_prompt_time(std::max(tokens, 1), budget);
    } else if (limit.metric != Metric::ttft && phase != Phase::prefill && prompts.size() > 1 &&
               demand_.output >= 2) {
      least = pass_time(decoding(1, prompts.front()), false) /
              (1 + pool_.engine.speculation.draft_tokens);
      // With replies of several chunks, most gaps are those of a whole chunk.
      const int chunk = pool_.engine.stream_interval;
      if (limit.metric == Metric::itl && limit.percentile >= 50 && demand_.output > 4 * chunk)
        least = least * std::max(1, chunk - pool_.engine.speculation.draft_tokens);
    }
    if (least > limit.limit * bound_margin) {
      return ReplicaBound{
          .reason = fmt::format("misses {} even when idle: it needs at least {} against {}",
                                to_text(limit), to_text(least), to_text(limit.limit)),
          .shortfall = least / limit.limit};
    }
  }
  return std::nullopt;
}

ReplicaBound ReplicaBounds::at(Phase phase, const BatchLimits& limits) {
  if (auto missed = missed_alone(phase, limits.tokens)) return *std::move(missed);
  // Each stage works on a batch of its own.
  const double batches = bound_margin * pool_.layout.dp * pool_.layout.pp;
  if (phase == Phase::prefill || demand_.output < 2) {
    const Duration per_token = pass_time(with_prompts({}, limits.tokens)) / limits.tokens;
    return {.rate = batches / (per_token.value * demand_.fresh), .batch = limits.size};
  }
  const double fitting = pool_.memory.kv_layout.sequences_of(held_tokens()) / pool_.layout.pp;
  const auto most = static_cast<int>(
      std::clamp<double>(std::ceil(fitting), 1, std::min(limits.size, limits.tokens)));
  const auto too_slow = [&](int batch) {
    return std::ranges::any_of(limits_, [&](const Limit& limit) {
      if (!binds_the_middle(limit) || (limit.metric != Metric::tpot && limit.metric != Metric::itl))
        return false;
      return token_time(batch, limit.metric == Metric::itl ? Phase::decode : phase, limits.tokens) >
             limit.limit;
    });
  };
  // The first batch that is too slow, not the last that is not: a mean batch may lie between them.
  const int batch = least_passing(1, most, most, too_slow).value_or(most);
  return {.rate = batches * batch /
                  ((demand_.output - 1) * token_time(batch, phase, limits.tokens).value),
          .batch = batch};
}

double ReplicaBounds::highest_rate() {
  // Steps past the largest CUDA graph can cost more for each token than those within it.
  constexpr int smaller_batches = 3;
  const EngineSettings& engine = pool_.engine;
  ReplicaBound bound = at(pool_.phase, {engine.max_batch_tokens, engine.max_batch_size});
  double rate = bound.rate;
  for (int halving = 1; halving <= smaller_batches; ++halving) {
    const int batch = std::max(1, bound.batch >> halving);
    rate = std::max(
        {rate, at(pool_.phase, {engine.max_batch_tokens, batch}).rate,
         at(pool_.phase, {std::max(1, engine.max_batch_tokens >> halving), bound.batch}).rate});
  }
  return rate;
}

}  // namespace rackcast
