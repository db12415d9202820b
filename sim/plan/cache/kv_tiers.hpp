// The places below the GPU in which an engine keeps KV, and its rules for using them.
#pragma once

#include <optional>
#include <string>

#include "base/settings.hpp"

namespace rackcast {

inline constexpr std::size_t most_kv_tiers = 4;

enum class Medium : std::uint8_t { memory, storage };
enum class Eviction : std::uint8_t { lru, fifo };

struct KvTier {
  std::string name = "host";
  Medium medium = Medium::memory;
  /// These two are for each GPU, or for the whole deployment where the tier is shared.
  Bytes size;
  std::optional<Bandwidth> bandwidth;  ///< Unset for host memory at the rate of the GPU's link.
  bool shared = false;
  Eviction eviction = Eviction::lru;

  bool is_host_memory() const { return medium == Medium::memory && !shared; }
};

/// The table in kv_tiers.cpp says what each member means.
struct KvTierRules {
  bool writes_on_eviction = false;
  bool loads_in_step = false;
  int least_load_tokens = 0;
  std::optional<Duration> load_timeout;
  Duration load_timeout_per_token;
};

setting::Type<std::vector<KvTier>> kv_tiers_type();
const Settings<KvTierRules>& kv_tier_rule_settings();

}  // namespace rackcast
