// The commands of TensorRT-LLM, and its defaults that depend on the layout.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/launch/router.hpp"

namespace rackcast {
namespace {

/// Its guide to disaggregated serving turns the overlap off, since context servers lack it.
void adapt_trtllm_defaults(PoolShape& pool) {
  if (pool.phase == Phase::prefill) pool.engine.overlap_scheduling = false;
}

/// A map of YAML on one line, for the settings that have no flag.
class FlowMap {
 public:
  template <typename Item>
  FlowMap& set(std::string_view key, const Item& item, bool wanted = true) {
    if (wanted) entries_.push_back(fmt::format("{}: {}", key, item));
    return *this;
  }
  std::string text() const { return "{" + join(entries_, ", ") + "}"; }

 private:
  std::vector<std::string> entries_;
};

/// Many servers may start in one folder, so each gets a file of its own.
std::string with_options_file(const std::string& quoted, const std::string& command) {
  return fmt::format(R"(options=$(mktemp) && echo {} > "$options" && {} "$options")", quoted,
                     command);
}

void add_trtllm_layout(const Server& server, FlowMap& options, LaunchLine& line) {
  const Layout& layout = server.pool.layout;
  line.number("--tp_size", layout.tp * layout.dp);
  line.degree("--pp_size", layout.pp);
  line.degree("--ep_size", layout.ep);
  line.degree("--cp_size", layout.cp);
  line.number("--gpus_per_node", server.gpus_per_node(), server.nodes() > 1);
  options.set("enable_attention_dp", layout.dp > 1)
      .set("pp_partition", "[" + server.partition() + "]", layout.pp > 1)
      .set("cp_config",
           fmt::format("{{cp_type: HELIX, tokens_per_block: {}}}", server.pool.engine.block_tokens),
           layout.cp > 1);
  if (server.balances_experts()) {
    const int experts = std::ranges::max(blocks_of<FeedForward>(server.system.model.layers), {},
                                         &FeedForward::experts)
                            .experts;
    options.set("moe_config",
                fmt::format("{{load_balancer: {{num_slots: {}, layer_updates_per_iter: 1}}}}",
                            experts + layout.redundant_experts));
  }
}

void add_trtllm_exchange(const Server& server, LaunchLine& line) {
  using enum ExpertExchange;
  const std::optional<ExpertExchange> kind = server.exchange();
  if (!kind || kind == cheapest) return;
  std::string_view name = "DEEPEP";
  if (kind == all_gather) name = "ALLGATHER";
  if (kind == low_latency) name = "DEEPEPLOWLATENCY";
  if (kind == nvlink) name = "NVLINK_ONE_SIDED";
  line.variable("TRTLLM_FORCE_COMM_METHOD", name);
}

void add_trtllm_scheduling(const Server& server, FlowMap& options, LaunchLine& line) {
  const EngineSettings& engine = server.pool.engine;
  line.number("--max_seq_len", static_cast<double>(server.context_tokens()));
  line.number("--max_num_tokens", engine.max_batch_tokens);
  line.number("--max_batch_size", engine.max_batch_size);
  const int graph_batch = std::min(engine.max_batch_size, engine.cuda_graph_tokens);
  const bool waits = engine.batch_wait_steps > 0 && server.pool.layout.dp == 1;
  std::vector<std::string> policies;
  if (engine.admission != Admission::completion)
    policies.emplace_back("capacity_scheduler_policy: MAX_UTILIZATION");
  if (server.pool.by_priority) {
    policies.emplace_back("waiting_queue_policy: priority");
    line.notes.emplace_back("clients send priorities from 0 to 1, of which the highest goes first");
  }
  line.lacks("priority_preemption_gap", server.pool.by_priority && engine.priority_preemption_gap);
  options.set("enable_chunked_prefill", engine.chunked_prefill)
      .set("disable_overlap_scheduler", true, !engine.overlap_scheduling)
      .set("cuda_graph_config", graph_batch == 0
                                    ? "null"
                                    : fmt::format("{{enable_padding: {}, max_batch_size: {}}}",
                                                  engine.cuda_graph_padding, graph_batch))
      .set("scheduler_config", "{" + join(policies, ", ") + "}", !policies.empty())
      .set("stream_interval", engine.stream_interval, engine.stream_interval > 1)
      .set("batch_wait_timeout_iters", engine.batch_wait_steps, waits)
      .set("batch_wait_max_tokens_ratio", number_text(engine.batch_wait_fill), waits)
      .set("attention_dp_config",
           fmt::format("{{enable_balance: true, timeout_iters: {}, batching_wait_iters: {}}}",
                       engine.dp_balancing_timeout_steps, engine.dp_balancing_wait_steps),
           engine.dp_balancing && server.pool.layout.dp > 1);
  line.lacks("long_prefill_tokens", engine.long_prefill_tokens > 0);
  line.lacks("dynamic_chunking", engine.dynamic_chunking > 0);
  line.lacks("poll_steps", engine.poll_steps > 1);
  line.lacks("prefill_graphs", engine.prefill_graphs);
}

/// One window for each layer of attention. Empty where every layer keeps all its tokens.
std::string trtllm_windows(const Server& server) {
  if (!server.pool.engine.frees_windows || server.pool.memory.kv_layout.windows.empty()) return "";
  std::vector<std::string> windows;
  for (const Mixer& mixer : blocks_of<Mixer>(server.system.model.layers)) {
    const std::int64_t window = mixer.size("window");
    if (!mixer.traits().recurrent)
      windows.push_back(std::to_string(window > 0 ? window : server.context_tokens()));
  }
  return "[" + join(windows, ",") + "]";
}

std::string trtllm_cache(const Server& server) {
  const EngineSettings& engine = server.pool.engine;
  const std::string windows = trtllm_windows(server);
  // The router learns of a server's cached blocks from these events.
  constexpr int buffered_events = 1024;
  const bool tells_router =
      server.pool.phase == Phase::prefill && server.pool.router == RouterKind::cache_affinity;
  return FlowMap()
      .set("dtype", server.kv_type().empty() ? "auto" : server.kv_type())
      .set("enable_block_reuse", engine.prefix_caching)
      .set("free_gpu_memory_fraction", number_text(engine.memory_fraction))
      .set("tokens_per_block", engine.block_tokens)
      .set("max_tokens", engine.kv_capacity_tokens, engine.kv_capacity_tokens > 0)
      .set("host_cache_size", std::llround(server.pool.host_memory().value),
           !server.pool.tiers.empty())
      .set("max_attention_window", windows, !windows.empty())
      .set("event_buffer_max_size", buffered_events, tells_router)
      .text();
}

std::string trtllm_speculation(const Server& server) {
  const int drafts = server.pool.engine.speculation.draft_tokens;
  if (server.drafter() == Drafter::own_layers)
    return fmt::format("{{decoding_type: MTP, num_nextn_predict_layers: {}}}", drafts);
  const bool is_recent = server.is_from({1, 3});
  const std::string_view head = is_recent ? "Eagle3" : "Eagle";
  return FlowMap()
      .set("decoding_type", server.drafter() == Drafter::head ? head : "DraftTarget")
      .set("max_draft_len", drafts)
      .set(is_recent ? "speculative_model" : "speculative_model_dir", quoted_draft_model)
      .text();
}

LaunchLine trtllm_launch(const Server& server) {
  // It starts its own ranks only on one node, and never inside a step of Slurm's.
  const bool is_given_ranks = server.nodes() > 1 || server.is_job_step;
  LaunchLine line{fmt::format("{}trtllm-serve \"$MODEL\" --host 0.0.0.0 --port {}",
                              is_given_ranks ? "trtllm-llmapi-launch " : "",
                              server.port(Port::http))};
  FlowMap options;
  add_trtllm_layout(server, options, line);
  add_trtllm_exchange(server, line);
  add_trtllm_scheduling(server, options, line);
  options.set("kv_cache_config", trtllm_cache(server))
      .set("speculative_config", trtllm_speculation(server), server.drafter() != Drafter::none)
      .set("cache_transceiver_config",
           fmt::format("{{backend: DEFAULT, max_tokens_in_buffer: {}}}", server.context_tokens()),
           server.pool.phase != Phase::both);
  line.add("--extra_llm_api_options");
  line.command = with_options_file("'" + options.text() + "'", line.command);
  return line;
}

RouterLaunch trtllm_router(std::span<const Pool> pools) {
  if (pools.size() == 1) {
    RouterLaunch router = engines().front().route(pools);
    router.line.notes.emplace_back("TensorRT-LLM has no router of its own for one pool");
    return router;
  }
  FlowMap options;
  options.set("hostname", "0.0.0.0").set("port", router_port).set("backend", "pytorch");
  for (const Pool& pool : pools) {
    const std::string_view policy = pool.router == RouterKind::round_robin  ? "round_robin"
                                    : pool.router == RouterKind::least_load ? "load_balancing"
                                                                            : "kv_cache_aware";
    options.set(pool.phase == Phase::prefill ? "context_servers" : "generation_servers",
                fmt::format("{{router: {{type: {0}}}, num_instances: $(echo ${1} | wc -w), "
                            "urls: [$(printf \"'%s', \" ${1})]}}",
                            policy, servers_variable(pool.phase)));
  }
  const std::string program =
      fmt::format("trtllm-serve disaggregated --server_start_timeout {0} --request_timeout {0} -c",
                  startup_seconds);
  return {.line = {with_options_file("\"" + options.text() + "\"", program)},
          .image = server_facts(pools.front()).image};
}

}  // namespace

Engine trtllm_engine() {
  // A prefill pool has no decodes to shield from large batches. The two pools ran behind Dynamo,
  // whose router takes workers in turn unless told otherwise.
  return {.name = "trtllm",
          .launch = trtllm_launch,
          .route = trtllm_router,
          .runs_under_mpi = true,
          .adapt_defaults = adapt_trtllm_defaults,
          .backends = {"trt", "tensorrt"}};
}

}  // namespace rackcast
