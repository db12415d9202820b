// The rules of TensorRT-LLM.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/plan.hpp"

namespace rackcast {
namespace {

/// Its guide to disaggregated serving turns the overlap off, since context servers lack it.
void adapt_trtllm_defaults(PoolShape& pool) {
  if (pool.phase == Phase::prefill) pool.engine.overlap_scheduling = false;
}

LaunchLine trtllm_launch(const PoolShape& pool, const System& system) {
  const Layout& layout = pool.layout;
  const std::string options = fmt::format(
      "{{enable_attention_dp: {}, enable_chunked_prefill: {}, cuda_graph_config: {{enable_padding: "
      "{}, max_batch_size: {}}}, "
      "kv_cache_config: {{dtype: {}, enable_block_reuse: {}, free_gpu_memory_fraction: {}}}{}{}}}",
      layout.dp > 1, pool.engine.chunked_prefill, pool.engine.cuda_graph_padding,
      std::min(pool.engine.max_batch_size, pool.engine.cuda_graph_tokens),
      has_fp8_cache(system) ? "fp8" : "auto", pool.engine.prefix_caching,
      number_text(pool.engine.memory_fraction),
      pool.engine.overlap_scheduling ? "" : ", disable_overlap_scheduler: true",
      pool.phase != Phase::both ? ", cache_transceiver_config: {backend: DEFAULT}" : "");
  const std::string file = fmt::format("trtllm-{}.yaml", name_of(pool.phase));
  LaunchLine flags{fmt::format("echo '{}' > {} && trtllm-serve \"$MODEL\"", options, file)};
  flags.number("--tp_size", layout.tp * layout.dp);
  flags.degree("--pp_size", layout.pp);
  flags.degree("--ep_size", layout.ep);
  flags.degree("--cp_size", layout.cp);
  if (layout.dp > 1 && layout.tp > 1)
    flags.notes.emplace_back("TensorRT-LLM's attention is data-parallel over all ranks or none");
  flags.number("--max_num_tokens", pool.engine.max_batch_tokens);
  flags.number("--max_batch_size", pool.engine.max_batch_size);
  flags.add("--extra_llm_api_options " + file);
  return flags;
}

}  // namespace

Engine trtllm_engine() {
  // A prefill pool has no decodes to shield from large batches. The two pools ran behind Dynamo,
  // whose router takes workers in turn unless told otherwise.
  const PublishedRuns published{
      .balances_dp = true, .round_robin = true, .prefill_batch_tokens = 16384};
  return {"trtllm", trtllm_launch, adapt_trtllm_defaults, {"trt", "tensorrt"}, published};
}

}  // namespace rackcast
