// The commands of vLLM, and its defaults that depend on the layout.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/launch/router.hpp"

namespace rackcast {
namespace {

constexpr Release vllm_0_19{0, 19};
constexpr Release vllm_0_26{0, 26};
constexpr Release vllm_0_36{0, 36};

void adapt_vllm_defaults(PoolShape& pool) {
  EngineSettings& engine = pool.engine;
  // That exchange's buffers hold a whole step, where older releases cut the step into pieces.
  if (engine.release >= vllm_0_26 && engine.expert_exchange == ExpertExchange::low_latency &&
      pool.layout.dp > 1 && pool.layout.ep > 1)
    engine.max_batch_tokens = server_facts(pool).low_latency_tokens;
  engine.max_batch_size = std::min(engine.max_batch_size, engine.max_batch_tokens);
  // A connector that does not know the hybrid cache manager turns it off.
  if (engine.release < vllm_0_26 && !pool.tiers.empty()) engine.frees_windows = false;
  if (engine.release < vllm_0_19 && (pool.layout.pp > 1 || engine.speculation.draft_tokens > 0))
    engine.overlap_scheduling = false;
}

void add_vllm_layout(const Server& server, LaunchLine& line) {
  const Layout& layout = server.pool.layout;
  line.number("--tensor-parallel-size", layout.tp);
  line.degree("--pipeline-parallel-size", layout.pp);
  line.variable("VLLM_PP_LAYER_PARTITION", server.partition(), layout.pp > 1);
  line.variable("VLLM_ROCM_QUICK_REDUCE_QUANTIZATION", "INT4",
                server.pool.engine.quantised_all_reduce);
  line.degree("--data-parallel-size", layout.dp);
  line.degree("--prefill-context-parallel-size", layout.cp);
  line.degree("--decode-context-parallel-size", layout.dcp);
  line.add("--enable-expert-parallel", layout.ep > 1);
  line.add(fmt::format(R"(--enable-eplb --eplb-config '{{"num_redundant_experts":{}}}')",
                       layout.redundant_experts),
           server.balances_experts());
}

void add_vllm_exchange(const Server& server, LaunchLine& line) {
  using enum ExpertExchange;
  const std::optional<ExpertExchange> kind = server.exchange();
  if (!kind || kind == cheapest) return;
  std::string_view name = "allgather_reducescatter";
  if (kind == high_throughput) name = "deepep_high_throughput";
  if (kind == low_latency) name = "deepep_low_latency";
  if (kind == nvlink)
    name = server.is_from(vllm_0_19) ? "flashinfer_nvlink_one_sided" : "flashinfer_all2allv";
  line.add(fmt::format("--all2all-backend {}", name), server.is_from(vllm_0_19));
  line.variable("VLLM_ALL2ALL_BACKEND", name, !server.is_from(vllm_0_19));
  line.add("--enable-dbo", server.pool.engine.two_batch_overlap);
  if (kind == low_latency && server.is_from(vllm_0_26))
    size_low_latency_queue(server.pool.engine.max_batch_tokens, line);
}

void add_vllm_memory(const Server& server, LaunchLine& line) {
  const EngineSettings& engine = server.pool.engine;
  // A stated size replaces the fraction, and only the extensible cache takes all that is free.
  if (engine.kv_capacity_tokens > 0) {
    line.number("--kv-cache-memory-bytes", std::ceil(server.pool.memory.kv.value));
  } else {
    line.number("--gpu-memory-utilization", engine.memory_fraction);
    line.add("--enable-extensible-kv-cache",
             server.is_from(vllm_0_36) && server.pool.phase == Phase::both);
  }
  line.number("--block-size", engine.block_tokens);
  const bool is_packed = server.system.precisions.kv == Precision::nvfp4 &&
                         server.has_mixer([](const MixerWork& work) { return work.packs_cache; });
  line.add("--kv-cache-dtype " + server.kv_type() + (is_packed ? "_ds_mla" : ""),
           !server.kv_type().empty());
  // It is off by default for some models, such as those with a recurrent state.
  line.add(engine.prefix_caching ? "--enable-prefix-caching" : "--no-enable-prefix-caching");
  line.add("--disable-hybrid-kv-cache-manager",
           !engine.frees_windows && !server.pool.memory.kv_layout.windows.empty());
  line.add("--enforce-eager", engine.cuda_graph_tokens == 0);
  line.number(server.is_from(vllm_0_19) ? "--max-cudagraph-capture-size" : "--cuda-graph-sizes",
              std::min(engine.cuda_graph_tokens * (1 + engine.speculation.draft_tokens),
                       engine.max_batch_tokens),
              engine.cuda_graph_tokens > 0);
  line.add(R"(--compilation-config '{"cudagraph_mode":"FULL_DECODE_ONLY"}')",
           engine.cuda_graph_tokens > 0 && !engine.prefill_graphs);
}

void add_vllm_scheduling(const Server& server, LaunchLine& line) {
  const EngineSettings& engine = server.pool.engine;
  const bool is_recent = server.is_from(vllm_0_19);
  line.number("--max-model-len", static_cast<double>(server.context_tokens()));
  line.number("--max-num-batched-tokens", engine.max_batch_tokens);
  line.number("--max-num-seqs", engine.max_batch_size);
  // A decode pool has no prompts to chunk, and without chunks its budget would have to hold one.
  line.add("--no-enable-chunked-prefill",
           !engine.chunked_prefill && server.pool.phase != Phase::decode);
  line.number(
      "--long-prefill-token-threshold", engine.long_prefill_tokens,
      engine.long_prefill_tokens > 0 && engine.long_prefill_tokens < server.context_tokens());
  line.add("--no-async-scheduling", !engine.overlap_scheduling && is_recent);
  line.add("--async-scheduling", engine.overlap_scheduling && !is_recent);
  line.add("--no-scheduler-reserve-full-isl", engine.admission == Admission::chunk && is_recent);
  line.number("--stream-interval", engine.stream_interval, engine.stream_interval > 1 && is_recent);
  line.add("--scheduling-policy priority", server.pool.by_priority);
  line.lacks("priority_preemption_gap", server.pool.by_priority && engine.priority_preemption_gap);
  const bool holds_prefills = engine.dp_balancing && server.pool.layout.dp > 1;
  line.add("--enable-prefill-hold", holds_prefills && server.is_from(vllm_0_36));
  line.lacks("dp_balancing", holds_prefills && !server.is_from(vllm_0_36));
  line.lacks("stream_interval", engine.stream_interval > 1 && !is_recent);
  line.lacks("admission", engine.admission > Admission::prompt);
  line.lacks("dynamic_chunking", engine.dynamic_chunking > 0);
  line.lacks("poll_steps", engine.poll_steps > 1);
  line.lacks("cuda_graph_padding", !engine.cuda_graph_padding);
}

void add_vllm_speculation(const Server& server, LaunchLine& line) {
  const Drafter drafter = server.drafter();
  if (drafter == Drafter::none) return;
  const std::string method =
      drafter == Drafter::own_layers
          ? R"("mtp")"
          : fmt::format(R"("{}","model":{})", drafter == Drafter::head ? "eagle3" : "draft_model",
                        quoted_draft_model);
  line.add(fmt::format(R"(--speculative-config '{{"method":{},"num_speculative_tokens":{}}}')",
                       method, server.pool.engine.speculation.draft_tokens));
}

/// Its other tiers are read and written through host memory, so they need some.
std::string vllm_offloading(const Pool& pool, LaunchLine& line) {
  const Bytes host = pool.host_memory() > Bytes() ? pool.host_memory() : pool.memory.kv;
  std::string settings =
      fmt::format(R"("cpu_bytes_to_use":{:.0f})", host.value * pool.scheduler_gpus());
  std::vector<std::string> folders;
  for (std::size_t index = 0; index < pool.storage_tiers().size(); ++index) {
    folders.push_back(fmt::format(R"({{"type":"fs","root_dir":"'"${}"'"}})",
                                  note_tier_folder(pool, index, line)));
  }
  if (!folders.empty()) {
    settings += fmt::format(R"(,"spec_name":"TieringOffloadingSpec","secondary_tiers":[{}])",
                            join(folders, ","));
  }
  return fmt::format(
      R"({{"kv_connector":"OffloadingConnector","kv_role":"kv_both","kv_connector_extra_config":{{{}}}}})",
      settings);
}

/// `--kv-offloading-size` would replace the hand-over's connector, so it serves only alone.
void add_vllm_connectors(const Server& server, LaunchLine& line) {
  const Pool& pool = server.pool;
  const bool hands_over = pool.phase != Phase::both;
  if (!hands_over && pool.storage_tiers().empty()) {
    line.number("--kv-offloading-size",
                pool.host_memory().value * pool.scheduler_gpus() / (1 << 30), !pool.tiers.empty());
    return;
  }
  std::vector<std::string> connectors;
  if (hands_over) {
    connectors.push_back(fmt::format(R"({{"kv_connector":"NixlConnector","kv_role":"kv_{}"}})",
                                     pool.phase == Phase::prefill ? "producer" : "consumer"));
  }
  if (!pool.tiers.empty()) connectors.push_back(vllm_offloading(pool, line));
  const std::string both = fmt::format(
      R"({{"kv_connector":"MultiConnector","kv_role":"kv_both","kv_connector_extra_config":{{"connectors":[{}]}}}})",
      join(connectors, ","));
  line.add(fmt::format("--kv-transfer-config '{}'", connectors.size() > 1 ? both : connectors[0]));
}

void add_vllm_handover(const Server& server, LaunchLine& line) {
  if (server.pool.phase == Phase::both) return;
  line.variable("VLLM_NIXL_SIDE_CHANNEL_PORT", server.port(Port::transfer), server.is_job_step);
  line.variable("VLLM_NIXL_SIDE_CHANNEL_HOST", "\"$HOST\"");
  line.notes.emplace_back("HOST is the node's own address");
  line.lacks("layerwise_kv_transfer", server.pool.engine.layerwise_kv_transfer);
}

/// Before `--nnodes`, only data-parallel ranks could join by themselves, and the rest needed Ray.
void add_vllm_nodes(const Server& server, LaunchLine& line) {
  const Layout& layout = server.pool.layout;
  const int nodes = server.nodes();
  line.add("--data-parallel-rpc-port " + server.port(Port::ranks),
           layout.dp > 1 && server.is_job_step);
  if (nodes == 1) return;
  const std::string meeting = server.port(Port::meeting);
  if (server.is_from(vllm_0_19)) {
    line.add(fmt::format(
        R"(--nnodes {} --node-rank "$NODE_RANK" --master-addr "$HEAD" --master-port {} )"
        R"($([ "$NODE_RANK" = 0 ] || echo --headless))",
        nodes, meeting));
  } else if (layout.dp % nodes == 0) {
    line.add(fmt::format(
        R"(--data-parallel-size-local {0} --data-parallel-address "$HEAD" $([ "$NODE_RANK" = 0 ] )"
        R"(|| echo --headless --data-parallel-start-rank $((NODE_RANK * {0}))))",
        layout.dp / nodes));
  } else {
    line.command = fmt::format(
        R"(if [ "$NODE_RANK" = 0 ]; then ray start --head --port {0} && {1} )"
        R"(--distributed-executor-backend ray; else until ray start --block --address "$HEAD":{0}; )"
        "do sleep 5; done; fi",
        meeting, line.command);
  }
}

LaunchLine vllm_launch(const Server& server) {
  LaunchLine line{"vllm serve \"$MODEL\" --port " + server.port(Port::http)};
  add_vllm_layout(server, line);
  add_vllm_exchange(server, line);
  add_vllm_scheduling(server, line);
  add_vllm_memory(server, line);
  add_vllm_speculation(server, line);
  add_vllm_connectors(server, line);
  add_vllm_handover(server, line);
  add_vllm_nodes(server, line);
  return line;
}

RouterLaunch vllm_router(std::span<const Pool> pools) {
  return gateway_launch({"vllm-router", "--vllm-pd-disaggregation"}, pools);
}

}  // namespace

Engine vllm_engine() {
  return {.name = "vllm",
          .launch = vllm_launch,
          .route = vllm_router,
          .adapt_defaults = adapt_vllm_defaults,
          .backends = {"vllm"}};
}

}  // namespace rackcast
