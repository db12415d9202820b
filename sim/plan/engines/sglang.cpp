// The rules of SGLang.
#include <fmt/core.h>

#include <algorithm>

#include "sim/plan/engines/engine.hpp"
#include "sim/plan/plan.hpp"

namespace rackcast {
namespace {

/// Its token budget is that of all data-parallel ranks together.
void adapt_sglang_defaults(PoolShape& pool) {
  EngineSettings& engine = pool.engine;
  if (pool.layout.dp == 1 || pool.phase != Phase::both) return;
  engine.max_batch_tokens = std::max(engine.max_batch_tokens / pool.layout.dp, engine.block_tokens);
}

bool has_swappable_decode(const PoolShape& pool) {
  return std::ranges::any_of(pool.stages, [](const Stage& stage) {
    return std::ranges::any_of(
        stage.mixers, [](const MixerGroup& group) { return group.work.decode_is_swappable; });
  });
}

LaunchLine sglang_launch(const PoolShape& pool, const System& system) {
  const Layout& layout = pool.layout;
  LaunchLine flags{"python3 -m sglang.launch_server --model-path \"$MODEL\""};
  // Its tp and its limits count all the data-parallel attention ranks together.
  flags.number("--tp-size", layout.stage_gpus());
  flags.degree("--pp-size", layout.pp);
  flags.degree("--enable-dp-attention --dp-size", layout.dp);
  flags.degree("--ep-size", layout.ep);
  flags.degree("--enable-prefill-cp --attn-cp-size", layout.cp);
  flags.number("--chunked-prefill-size",
               pool.engine.chunked_prefill ? 1.0 * pool.engine.max_batch_tokens * layout.dp : -1);
  flags.number("--max-running-requests", 1.0 * pool.engine.max_batch_size * layout.dp);
  flags.number("--mem-fraction-static", pool.engine.memory_fraction);
  flags.add("--kv-cache-dtype fp8_e4m3", has_fp8_cache(system));
  // The default back end there reads an 8-bit latent cache several times more slowly.
  flags.add("--attention-backend flashmla", has_fp8_cache(system) && has_swappable_decode(pool) &&
                                                pool.gpu.architecture == "hopper");
  flags.add("--disable-radix-cache", !pool.engine.prefix_caching);
  flags.add("--disable-overlap-schedule", !pool.engine.overlap_scheduling);
  flags.add(fmt::format("--disaggregation-mode {}", name_of(pool.phase)),
            pool.phase != Phase::both);
  return flags;
}

}  // namespace

Engine sglang_engine() {
  // Its all-to-all back ends set ep to the group's size themselves, so its launch flags say 1 even
  // where experts cannot be split that finely.
  return {"sglang", sglang_launch, adapt_sglang_defaults, {"sglang"}, {.widest_expert_split = 8}};
}

}  // namespace rackcast
