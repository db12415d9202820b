#include "sim/plan/engines/launch_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace rackcast {
namespace {

/// Only numbers and fixed words go into a command, so no user's text reaches a shell.
struct LaunchFlags {
  std::string text;
  std::vector<std::string> notes;

  void add(std::string_view flag, bool wanted = true) {
    if (wanted) text += fmt::format(" {}", flag);
  }
  void number(std::string_view flag, double value) {
    add(fmt::format("{} {}", flag, number_text(value)));
  }
  void degree(std::string_view flag, int value) {
    if (value > 1) number(flag, value);
  }
};

bool has_fp8_cache(const System& system) {
  return activations_of(system.precisions.kv) != Precision::bf16 &&
         system.precisions.kv != Precision::fp16;
}

bool has_latent_attention(const Model& model) {
  return std::ranges::any_of(model.layers, [](const Layer& layer) {
    return layer.attention.kind == AttentionKind::latent;
  });
}

LaunchFlags vllm_flags(const PoolShape& pool, const System& system) {
  const Layout& layout = pool.layout;
  const bool helix = layout.cp_mode == ContextMode::helix;
  LaunchFlags flags{"vllm serve \"$MODEL\""};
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

LaunchFlags sglang_flags(const PoolShape& pool, const System& system) {
  const Layout& layout = pool.layout;
  LaunchFlags flags{"python3 -m sglang.launch_server --model-path \"$MODEL\""};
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
  flags.add("--attention-backend flashmla", has_fp8_cache(system) &&
                                                has_latent_attention(system.model) &&
                                                pool.gpu.architecture == "hopper");
  flags.add("--disable-radix-cache", !pool.engine.prefix_caching);
  flags.add("--disable-overlap-schedule", !pool.engine.overlap_scheduling);
  flags.add(fmt::format("--disaggregation-mode {}", name_of(pool.phase)),
            pool.phase != Phase::both);
  return flags;
}

LaunchFlags trtllm_flags(const PoolShape& pool, const System& system) {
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
  LaunchFlags flags{fmt::format("echo '{}' > {} && trtllm-serve \"$MODEL\"", options, file)};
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

LaunchCommand launch_command(const PoolShape& pool, const System& system) {
  if (pool.engine.scheduler == SchedulerKind::static_batch)
    return {"", "no server is known for static batching"};
  constexpr std::array writers{vllm_flags, sglang_flags, trtllm_flags};
  LaunchFlags flags = writers.at(static_cast<std::size_t>(pool.engine.scheduler))(pool, system);
  std::vector<std::string>& notes = flags.notes;
  notes.insert(notes.begin(), fmt::format("MODEL is a checkpoint with {} weights",
                                          name_of(system.precisions.weights)));
  if (pool.layout.cp > 1)
    notes.emplace_back("check that your release has context parallelism for this model");
  if (pool.layout.replica_gpus() > system.cluster.gpus_per_node)
    notes.emplace_back("a replica spans nodes, so add the engine's multi-node flags");
  if (pool.phase != Phase::both)
    notes.emplace_back("the two pools need the engine's disaggregating router in front");
  if (pool.engine.speculation.draft_tokens > 0)
    notes.emplace_back("add the flags for speculative decoding");
  return {flags.text, join(notes, "; ")};
}

}  // namespace rackcast
