#include "sim/plan/cache/kv_tiers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace rackcast {
namespace {

const Settings<KvTier>& kv_tier_settings() {
  using namespace setting;
  static const Settings<KvTier> table{
      {"name", &KvTier::name, text(), "Shown in results", required},
      {"medium", &KvTier::medium, choice<Medium>({"memory", "storage"}),
       "Which price applies. By default memory if it is named host, cpu, dram, ram or memory"},
      {"size", &KvTier::size, quantity<Bytes>("GB", 0, 1e18),
       "For each GPU, or in all where it is shared", required},
      {"bandwidth", &KvTier::bandwidth, quantity<Bandwidth>("GB/s", 1e3, 1e15),
       "Likewise, for reads and writes together. For host memory, by default that of a GPU's link"},
      {"shared", &KvTier::shared, flag(), "One for the whole deployment, over the network",
       omit_default},
      {"eviction", &KvTier::eviction, choice<Eviction>({"lru", "fifo"}), "What it drops first",
       omit_default}};
  return table;
}

KvTier read_kv_tier(const Value& map) {
  const auto memory_names = split_words("host cpu dram ram memory hostmemory cpumemory");
  const bool is_memory =
      std::ranges::count(memory_names, folded_name(map.at("name").as_text())) > 0;
  KvTier tier =
      kv_tier_settings().read(map, {.medium = is_memory ? Medium::memory : Medium::storage});
  if (!tier.bandwidth && !tier.is_host_memory()) {
    map.fail(fmt::format("needs a `bandwidth`, such as {}",
                         tier.shared ? "20 GB/s for the whole store" : "6 GB/s for each GPU"));
  }
  return tier;
}

}  // namespace

setting::Type<std::vector<KvTier>> kv_tiers_type() {
  auto type = setting::list_of(kv_tier_settings().type());
  type.read = [](const Value& list) {
    if (list.items().size() > most_kv_tiers)
      list.fail(fmt::format("more tiers than the limit of {}", most_kv_tiers));
    std::vector<KvTier> tiers;
    for (const Value& item : list.items()) {
      const KvTier tier = read_kv_tier(item);
      if (std::ranges::count(tiers, tier.name, &KvTier::name) > 0 ||
          folded_name(tier.name) == "gpu")
        item.at("name").fail("another tier has this name; the GPU's own cache needs no entry");
      if (!tiers.empty() && tiers.back().shared && !tier.shared)
        item.fail("lies below a shared tier; list the tiers fastest first, with shared ones last");
      tiers.push_back(tier);
    }
    return tiers;
  };
  return type;
}

const Settings<KvTierRules>& kv_tier_rule_settings() {
  using namespace setting;
  using S = KvTierRules;
  static const Settings<S> table{
      {"writes_on_eviction", &S::writes_on_eviction, flag(),
       "A GPU's own tiers take what the one above drops, not a copy of every prompt"},
      {"loads_in_step", &S::loads_in_step, flag(), "A step waits for KV from host memory"},
      {"least_load_tokens", &S::least_load_tokens, whole(0, 1 << 30),
       "Fewer are computed again, not loaded from other tiers"},
      {"load_timeout", &S::load_timeout, quantity<Duration>("s"),
       "After which the rest of such a load is computed again"},
      {"load_timeout_per_token", &S::load_timeout_per_token, quantity<Duration>("us"),
       "Added to that"}};
  return table;
}

}  // namespace rackcast
