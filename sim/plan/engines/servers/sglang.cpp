// The commands of SGLang, and its defaults that depend on the layout.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/launch/router.hpp"

namespace rackcast {
namespace {

constexpr Release sglang_0_5_10{0, 5, 10};
constexpr Release sglang_1_0{1, 0};

bool decodes_by_deepep(const PoolShape& pool) {
  const ExpertExchange kind = pool.engine.expert_exchange;
  return pool.layout.ep > 1 && pool.layout.dp * pool.layout.cp > 1 &&
         pool.phase != Phase::prefill &&
         (kind == ExpertExchange::low_latency || kind == ExpertExchange::deepep);
}

void adapt_sglang_defaults(PoolShape& pool) {
  EngineSettings& engine = pool.engine;
  const Layout& layout = pool.layout;
  if (layout.pp > 1) engine.overlap_scheduling = false;
  // A larger batch needs larger buffers than that exchange has by default.
  if (decodes_by_deepep(pool)) {
    engine.max_batch_size =
        std::min(engine.max_batch_size, server_facts(pool).low_latency_tokens * layout.tp);
  }
  // Its token budget is that of all data-parallel ranks together.
  if (layout.dp > 1 && pool.phase == Phase::both) {
    engine.max_batch_tokens =
        std::max(engine.max_batch_tokens / layout.dp / engine.block_tokens, 1) *
        engine.block_tokens;
  }
}

/// Its tp counts all of a stage's GPUs.
void add_sglang_layout(const Server& server, LaunchLine& line) {
  const Layout& layout = server.pool.layout;
  line.number("--tp-size", layout.stage_gpus());
  line.degree("--pp-size", layout.pp);
  line.variable("SGLANG_PP_LAYER_PARTITION", server.partition(), layout.pp > 1);
  line.degree(server.is_from(sglang_1_0) ? "--attn-dp-size" : "--enable-dp-attention --dp-size",
              layout.dp);
  line.variable("ROCM_QUICK_REDUCE_QUANTIZATION", "INT4", server.pool.engine.quantised_all_reduce);
  line.degree("--ep-size", layout.ep);
  line.degree("--dcp-size", layout.dcp);
  const bool is_sparse = server.has_mixer([](const MixerWork& work) { return work.most_read > 0; });
  line.degree(fmt::format("--enable-prefill-cp --cp-strategy {} --attn-cp-size",
                          is_sparse ? "interleave" : "zigzag"),
              layout.cp);
  // It would otherwise split the head and the dense blocks over all data-parallel ranks.
  line.add("--enable-dp-lm-head", layout.dp > 1);
  line.add("--moe-dense-tp-size 1", layout.dp > 1 && layout.tp == 1);
  line.add("--enable-eplb", server.balances_experts());
  line.number("--ep-num-redundant-experts", layout.redundant_experts,
              server.balances_experts() && layout.redundant_experts > 0);
  if (server.nodes() == 1) return;
  line.add(fmt::format(R"(--nnodes {} --node-rank "$NODE_RANK" --dist-init-addr "$HEAD":{})",
                       server.nodes(), server.port(Port::meeting)));
}

void add_sglang_exchange(const Server& server, LaunchLine& line) {
  using enum ExpertExchange;
  const std::optional<ExpertExchange> kind = server.exchange();
  if (!kind || kind == cheapest) return;
  if (kind == all_gather) {
    line.add("--moe-a2a-backend none");
  } else if (kind == nvlink) {
    line.add(server.is_from(sglang_1_0) ? "--moe-a2a-backend flashinfer_nvlink_one_sided"
                                        : "--moe-a2a-backend flashinfer");
    line.add("--moe-runner-backend flashinfer_cutlass");
  } else {
    line.add(fmt::format("--moe-a2a-backend deepep --deepep-mode {}", kind == deepep ? "auto"
                                                                      : kind == low_latency
                                                                          ? "low_latency"
                                                                          : "normal"));
  }
  line.add("--enable-two-batch-overlap", server.pool.engine.two_batch_overlap);
  if (!decodes_by_deepep(server.pool)) return;
  const int tokens = ceil_div(server.decode_tokens(), server.pool.layout.tp);
  line.variable("SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK", std::to_string(tokens),
                tokens > server_facts(server.pool).low_latency_tokens);
  size_low_latency_queue(tokens, line);
}

/// Two of its limits count all the data-parallel ranks together.
void add_sglang_scheduling(const Server& server, LaunchLine& line) {
  const EngineSettings& engine = server.pool.engine;
  const int dp = server.pool.layout.dp;
  const bool is_recent = server.is_from(sglang_0_5_10);
  line.number("--context-length", static_cast<double>(server.context_tokens()));
  line.number("--chunked-prefill-size",
              engine.chunked_prefill ? 1.0 * engine.max_batch_tokens * dp : -1);
  line.number("--max-prefill-tokens", engine.max_batch_tokens, server.pool.phase != Phase::decode);
  line.number("--max-running-requests", 1.0 * engine.max_batch_size * dp);
  line.add("--disable-overlap-schedule", !engine.overlap_scheduling);
  line.degree("--stream-interval", engine.stream_interval);
  line.degree("--scheduler-recv-interval", engine.poll_steps);
  line.add("--enable-priority-scheduling --schedule-low-priority-values-first",
           server.pool.by_priority);
  line.number("--priority-scheduling-preemption-threshold",
              engine.priority_preemption_gap.value_or(0),
              server.pool.by_priority && engine.priority_preemption_gap);
  // A prefill server's rank follows from the request, so that the decode server can find it.
  if (dp > 1 && server.pool.phase != Phase::prefill &&
      server.pool.router != RouterKind::round_robin)
    line.add(is_recent ? "--load-balance-method total_requests"
                       : "--load-balance-method shortest_queue");
  const bool delays = engine.dp_balancing && dp > 1;
  line.number("--enable-prefill-delayer --prefill-delayer-max-delay-passes",
              engine.dp_balancing_timeout_steps, delays && is_recent);
  const bool resizes_chunks = engine.dynamic_chunking > 0 && server.pool.layout.pp > 1 && is_recent;
  line.add("--enable-dynamic-chunking", resizes_chunks);
  line.variable("SGLANG_DYNAMIC_CHUNKING_SMOOTH_FACTOR", number_text(engine.dynamic_chunking),
                resizes_chunks);
  line.lacks("dp_balancing", delays && !is_recent);
  line.lacks("dynamic_chunking", engine.dynamic_chunking > 0 && !resizes_chunks);
  line.lacks("long_prefill_tokens", engine.long_prefill_tokens > 0);
  line.lacks("admission", engine.admission != Admission::estimate);
}

void add_sglang_memory(const Server& server, LaunchLine& line) {
  const Pool& pool = server.pool;
  const EngineSettings& engine = pool.engine;
  line.number("--mem-fraction-static", engine.memory_fraction);
  line.degree("--page-size", engine.block_tokens);
  line.add("--kv-cache-dtype " + server.kv_type(), !server.kv_type().empty());
  // The default back end there reads an 8-bit latent cache several times more slowly.
  line.add("--attention-backend flashmla",
           server.system.precisions.kv == Precision::fp8 && pool.gpu.architecture == "hopper" &&
               server.has_mixer([](const MixerWork& work) { return work.decode_is_swappable; }));
  line.number("--max-total-tokens", engine.kv_capacity_tokens, engine.kv_capacity_tokens > 0);
  line.add("--disable-radix-cache", !engine.prefix_caching);
  const bool has_states = pool.memory.kept(CacheEntry::Keeps::state) > Bytes();
  // Left to itself it may choose its attention back end first, and then a page of one token.
  line.add("--mamba-radix-cache-strategy extra_buffer",
           server.is_from(sglang_1_0) && has_states && engine.prefix_caching &&
               pool.phase != Phase::decode &&
               (engine.overlap_scheduling || engine.block_tokens > 1));
  // With drafts it falls back to Triton's attention there, and to such a page too.
  line.add("--attention-backend trtllm_mha",
           server.is_from(sglang_1_0) && has_states && pool.draft &&
               !server.has_mixer([](const MixerWork& work) { return !work.absorbed.empty(); }) &&
               pool.gpu.architecture == "blackwell" && engine.block_tokens > 1);
  line.add("--disable-hybrid-swa-memory",
           !engine.frees_windows && !pool.memory.kv_layout.windows.empty());
}

/// Its one storage back end is read and written through host memory, of which it then takes twice
/// the GPU's cache unless told otherwise.
void add_sglang_tiers(const Pool& pool, LaunchLine& line) {
  line.add("--enable-hierarchical-cache", !pool.tiers.empty());
  line.number("--hicache-size", std::ceil(pool.host_memory().value / 1e9),
              pool.host_memory() > Bytes());
  if (pool.storage_tiers().empty()) return;
  line.lacks("second tier of storage", pool.storage_tiers().size() > 1);
  line.add("--hicache-storage-backend file --hicache-storage-prefetch-policy timeout");
  line.variable("SGLANG_HICACHE_FILE_BACKEND_STORAGE_DIR",
                fmt::format("\"${}\"", note_tier_folder(pool, 0, line)));
}

void add_sglang_graphs(const Server& server, LaunchLine& line) {
  const EngineSettings& engine = server.pool.engine;
  const int batch = std::min(engine.cuda_graph_tokens, engine.max_batch_size);
  const bool has_prefill_graphs = batch > 0 && engine.prefill_graphs;
  line.add("--disable-cuda-graph-padding", !engine.cuda_graph_padding);
  if (server.is_from(sglang_1_0)) {
    line.number("--cuda-graph-max-bs-decode", batch, batch > 0);
    line.add("--disable-decode-cuda-graph", batch == 0);
    line.number("--cuda-graph-max-bs-prefill", engine.cuda_graph_tokens, has_prefill_graphs);
    line.add("--disable-prefill-cuda-graph", !has_prefill_graphs);
    return;
  }
  const bool is_on_by_default = server.is_from(sglang_0_5_10);
  line.number("--cuda-graph-max-bs", batch, batch > 0);
  line.add("--disable-cuda-graph", batch == 0);
  line.add("--enable-piecewise-cuda-graph", has_prefill_graphs && !is_on_by_default);
  line.add("--disable-piecewise-cuda-graph", !has_prefill_graphs && is_on_by_default);
  line.number("--piecewise-cuda-graph-max-tokens", engine.cuda_graph_tokens, has_prefill_graphs);
}

void add_sglang_speculation(const Server& server, LaunchLine& line) {
  const Drafter drafter = server.drafter();
  if (drafter == Drafter::none) return;
  const EngineSettings& engine = server.pool.engine;
  line.add(drafter == Drafter::own_layers ? "--speculative-algorithm EAGLE"
           : drafter == Drafter::head     ? "--speculative-algorithm EAGLE3"
                                          : "--speculative-algorithm STANDALONE");
  line.add("--speculative-draft-model-path \"$DRAFT_MODEL\"", drafter != Drafter::own_layers);
  // One chain of drafts. Its count of draft tokens includes the token that they follow.
  line.number("--speculative-eagle-topk 1 --speculative-num-steps",
              engine.speculation.draft_tokens);
  line.number("--speculative-num-draft-tokens", engine.speculation.draft_tokens + 1);
  line.variable("SGLANG_ENABLE_SPEC_V2", "1",
                engine.overlap_scheduling && !server.is_from(sglang_1_0));
}

void add_sglang_handover(const Server& server, LaunchLine& line) {
  const Phase phase = server.pool.phase;
  if (phase == Phase::both) return;
  line.add(fmt::format("--disaggregation-mode {}", name_of(phase)));
  line.add("--disaggregation-bootstrap-port " + server.port(Port::bootstrap),
           phase == Phase::prefill);
  line.add("--prefill-round-robin-balance",
           phase == Phase::decode && server.pool.layout.dp > 1 && !server.is_from(sglang_0_5_10));
}

LaunchLine sglang_launch(const Server& server) {
  LaunchLine line{"python3 -m sglang.launch_server --model-path \"$MODEL\" --host 0.0.0.0 --port " +
                  server.port(Port::http)};
  add_sglang_layout(server, line);
  add_sglang_exchange(server, line);
  add_sglang_scheduling(server, line);
  add_sglang_memory(server, line);
  add_sglang_tiers(server.pool, line);
  add_sglang_graphs(server, line);
  add_sglang_speculation(server, line);
  add_sglang_handover(server, line);
  return line;
}

RouterLaunch sglang_router(std::span<const Pool> pools) {
  return gateway_launch(
      {"python3 -m sglang_router.launch_router", "--pd-disaggregation", "sglang.ai/bootstrap-port"},
      pools);
}

}  // namespace

Engine sglang_engine() {
  // Its all-to-all back ends set ep to the group's size themselves, so its launch flags say 1 even
  // where experts cannot be split that finely.
  return {.name = "sglang",
          .launch = sglang_launch,
          .route = sglang_router,
          .adapt_defaults = adapt_sglang_defaults,
          .backends = {"sglang"}};
}

}  // namespace rackcast
