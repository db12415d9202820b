// The rules of vLLM.
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/plan.hpp"

namespace rackcast {
namespace {

LaunchLine vllm_launch(const PoolShape& pool, const System& system) {
  const Layout& layout = pool.layout;
  const bool helix = layout.cp_mode == ContextMode::helix;
  LaunchLine flags{"vllm serve \"$MODEL\""};
  // Its decode context parallelism reuses the tensor-parallel ranks.
  flags.number("--tensor-parallel-size", layout.dense_tp());
  flags.degree("--pipeline-parallel-size", layout.pp);
  flags.degree("--data-parallel-size", layout.dp);
  flags.degree(helix ? "--decode-context-parallel-size" : "--prefill-context-parallel-size",
               layout.cp);
  flags.add("--enable-expert-parallel", layout.ep > 1);
  if (layout.ep > 1 && layout.expert_tp() > 1)
    flags.notes.emplace_back("vLLM spreads experts over all of a stage's GPUs");
  flags.number("--max-num-batched-tokens", pool.engine.max_batch_tokens);
  flags.number("--max-num-seqs", pool.engine.max_batch_size);
  flags.number("--gpu-memory-utilization", pool.engine.memory_fraction);
  flags.add("--kv-cache-dtype fp8", has_fp8_cache(system));
  flags.add("--no-enable-prefix-caching", !pool.engine.prefix_caching);
  flags.add("--no-enable-chunked-prefill", !pool.engine.chunked_prefill);
  flags.add("--no-async-scheduling", !pool.engine.overlap_scheduling);
  flags.add(R"(--kv-transfer-config '{"kv_connector":"NixlConnector","kv_role":"kv_both"}')",
            pool.phase != Phase::both);
  return flags;
}

}  // namespace

Engine vllm_engine() { return {"vllm", vllm_launch, nullptr, {"vllm"}}; }

}  // namespace rackcast
