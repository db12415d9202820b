#include "sim/study/cache_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.hpp"

namespace rackcast {
namespace {

std::string tokens_words(double tokens) {
  return tokens >= 1e6 ? number_text(tokens / 1e6, 3) + " million"
                       : with_commas(std::round(tokens));
}

TierFigures lower_tier_figures(const Plan& plan, std::size_t index, const RunOutcome& outcome,
                               Bytes per_token) {
  const Pool& pool = plan.pools.front();
  const KvTier& tier = pool.tiers[index];
  const TierOutcome& traffic = outcome.pools.front().tiers[index];
  const Duration span = std::max(outcome.end - Instant{}, microseconds(1));
  const double width = pool.scheduler_gpus();
  const double gpus = static_cast<double>(pool.replicas.size()) * pool.layout.replica_gpus();
  const double count = tier.shared ? 1 : gpus;
  const double stored = tier.shared ? pool.stored_share(tier) : width;
  TierFigures figures{.name = tier.name,
                      .size = tier.size * count,
                      .room_tokens = tier.size * count / stored / per_token,
                      .read = traffic.read * width / span,
                      .written = traffic.written * stored / span};
  const Bandwidth each = tier.bandwidth.value_or(plan.network->cluster().spec().host_bandwidth);
  figures.bandwidth = each * count;
  figures.busy_share = std::min(1.0, (figures.read + figures.written) / figures.bandwidth);
  if (traffic.unwritten > Bytes())
    figures.unwritten_share = traffic.unwritten / (traffic.unwritten + traffic.written);
  return figures;
}

/// The highest multiple of the load at which `holds`, which fails at any higher one.
double highest_multiple(const std::function<bool(double)>& holds) {
  constexpr int halvings = 30;
  double low = 1e-4;
  double high = 1e6;
  for (int halving = 0; halving < halvings; ++halving) {
    const double middle = std::sqrt(low * high);
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

/// Each tier puts off thrashing until its room is full too, or until its bandwidth cannot carry
/// what the tiers above it lose.
SessionCacheFigures session_figures(const Pool& pool, const Metrics& metrics,
                                    std::span<const TierFigures> tiers, Bytes per_token) {
  // Past this loss, computing histories again slows the replies, which makes the losses grow.
  constexpr double thrashing_share = 0.1;
  const CacheUse& use = metrics.measured.cache;
  const auto history = static_cast<double>(use.history);
  const Duration span = metrics.span;
  SessionCacheFigures sessions{static_cast<double>(use.forgotten) / history,
                               use.token_seconds() / span.value, tiers.front().room_tokens};
  const auto lost_at = [&](double load) {
    return use.lost_within(sessions.room_tokens * span.value / load);
  };
  const auto has_room = [&](double load) { return lost_at(load) <= thrashing_share * history; };
  double thrash_load = highest_multiple(has_room);
  for (std::size_t index = 0; index < pool.tiers.size(); ++index) {
    const TierFigures& tier = tiers[index + 1];
    const double carried = highest_multiple([&](double load) {
      return (per_token * lost_at(load) / span + tier.written) * load <= tier.bandwidth;
    });
    const bool adds = pool.engine.kv_tier_rules.writes_on_eviction && !pool.tiers[index].shared;
    sessions.room_tokens = adds ? sessions.room_tokens + tier.room_tokens
                                : std::max(sessions.room_tokens, tier.room_tokens);
    const double held = highest_multiple(has_room);
    if (held <= thrash_load) continue;
    sessions.slow_tier = carried < held ? tier.name : "";
    thrash_load = std::max(thrash_load, std::min(carried, held));
  }
  if (weighs_overlap(pool.router) || std::ssize(pool.replicas) * pool.layout.dp == 1 ||
      std::ranges::any_of(pool.tiers, &KvTier::shared))
    sessions.thrash_load = thrash_load;
  return sessions;
}

}  // namespace

std::optional<CacheFigures> cache_figures(const Plan& plan, const Workload& workload,
                                          const RunOutcome& outcome) {
  const Pool& pool = plan.pools.front();
  const Tally& measured = outcome.metrics.measured;
  if (!workload.shares_prefixes() || !pool.engine.prefix_caching || pool.phase == Phase::decode ||
      measured.completed == 0 || pool.memory.kv_per_token == Bytes())
    return std::nullopt;
  const auto prompt = static_cast<std::int32_t>(measured.input_tokens / measured.completed);
  const auto share_of_prompts = [&](std::int64_t tokens) {
    return static_cast<double>(tokens) / static_cast<double>(measured.input_tokens);
  };
  const double schedulers = static_cast<double>(pool.replicas.size()) * pool.layout.dp;
  const KvLayout& layout = pool.memory.kv_layout;
  const double share =
      static_cast<double>(layout.units_for(prompt)) / static_cast<double>(layout.capacity_units);
  const double room = schedulers * prompt / share;
  const Bytes per_token = pool.memory.sequence_bytes(prompt) / prompt;
  CacheFigures figures;
  figures.tiers.push_back({"GPU", per_token * room * pool.scheduler_gpus(), room});
  std::int64_t on_gpu = measured.reused_tokens;
  for (std::size_t index = 0; index < pool.tiers.size(); ++index) {
    const std::int64_t loaded = measured.cache.loaded.at(index);
    figures.tiers.push_back(lower_tier_figures(plan, index, outcome, per_token));
    figures.tiers.back().hit_share = share_of_prompts(loaded);
    on_gpu -= loaded;
  }
  figures.tiers.front().hit_share = share_of_prompts(on_gpu);
  if (measured.cache.history > 0 && outcome.metrics.span > Duration())
    figures.sessions =
        session_figures(pool, outcome.metrics, figures.tiers, per_token * pool.scheduler_gpus());
  return figures;
}

std::string to_text(const SessionCacheFigures& sessions, const Workload& workload) {
  std::string text = fmt::format(
      "{:.1f}% of the sessions' history had to be computed again. Their working set is {} tokens, "
      "and the caches have room for {}. ",
      100 * sessions.forgotten_share, tokens_words(sessions.working_tokens),
      tokens_words(sessions.room_tokens));
  if (!sessions.thrash_load) {
    return text +
           "This router sends a session's turns to different replicas; `router: cache_affinity` "
           "keeps them with their cache.";
  }
  const double load = *sessions.thrash_load;
  const std::string base =
      workload.concurrency
          ? fmt::format("this load ({})", counted(std::round(*workload.concurrency * load), "user"))
          : "this run's mean load";
  text += fmt::format("They {} thrash from about {} times {}", load < 1 ? "already" : "would",
                      number_text(load, 2), base);
  if (!sessions.slow_tier.empty()) text += ", for want of bandwidth in " + sessions.slow_tier;
  return text + (load > 1 ? "; the GPUs may be overloaded sooner." : ".");
}

Value describe(const CacheFigures& figures) {
  Value fields =
      Value::map({{"tiers", Value::list_of(figures.tiers, [](const TierFigures& tier) {
                     return Value::map({{"name", tier.name},
                                        {"hit_share", tier.hit_share},
                                        {"bytes", std::round(tier.size.value)},
                                        {"room_tokens", std::round(tier.room_tokens)},
                                        {"read_bytes_per_s", std::round(tier.read.value)},
                                        {"written_bytes_per_s", std::round(tier.written.value)},
                                        {"busy_share", tier.busy_share},
                                        {"unwritten_share", tier.unwritten_share}});
                   })}});
  if (!figures.sessions) return fields;
  return fields.set("recomputed_history_share", figures.sessions->forgotten_share)
      .set("working_set_tokens", std::round(figures.sessions->working_tokens))
      .set("room_tokens", std::round(figures.sessions->room_tokens))
      .set("thrash_load", figures.sessions->thrash_load);
}

}  // namespace rackcast
