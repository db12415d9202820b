// Which router and which sizes of KV tiers make a candidate cheapest.
#pragma once

#include "sim/study/size/result.hpp"

namespace rackcast {

/// Host memory for each GPU that is tried where a scenario names none: 2 TB in a server of eight.
inline constexpr Bytes usual_host_memory{256e9};

/// Its engine's tiers, those of size 0 included.
std::vector<KvTier> stated_tiers_of(const ScenarioSpec& scenario);
ScenarioSpec with_tiers(ScenarioSpec scenario, const std::vector<KvTier>& tiers);
/// "host 256 GB a GPU and store 40 TB", or "no KV tier".
std::string to_text(const std::vector<KvTier>& tiers);

/// Refuses `sizing.kv_tiers` that the candidate lacks or has no price for, and a shared tier
/// without a price.
void check_tier_sizes(const Candidate& candidate, const SizingOptions& options);

/// Searches with each choice, and leaves the cheapest in the candidate's scenario and `search`.
/// Returns the trials of that scenario at the planned load.
std::shared_ptr<const Trials> choose_caches(SizedCandidate& sized, const SizingOptions& options);

/// Sets their costs and the advice, once the purchase and its mean draw are known.
void price_cache_options(SizedCandidate& sized);

}  // namespace rackcast
