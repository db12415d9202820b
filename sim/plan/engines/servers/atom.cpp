// The commands of ATOM.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/launch/router.hpp"

namespace rackcast {
namespace {

/// It takes a list of batch sizes, and pads a batch to the next one.
std::string atom_graph_sizes(const EngineSettings& engine) {
  constexpr int widest_step = 16;
  const int largest = std::min(engine.cuda_graph_tokens, engine.max_batch_size);
  std::string sizes = "'[";
  for (int size = 1; size < largest; size += std::min(size, widest_step))
    sizes += fmt::format("{},", size);
  return fmt::format("{}{}]'", sizes, largest);
}

LaunchLine atom_launch(const Server& server) {
  const EngineSettings& engine = server.pool.engine;
  const Layout& layout = server.pool.layout;
  LaunchLine line{"python3 -m atom.entrypoints.openai_server --model \"$MODEL\" --server-port " +
                  server.port(Port::http)};
  line.add("--port " + server.port(Port::meeting), server.is_job_step);
  line.number("--tensor-parallel-size", layout.tp);
  line.variable("AITER_QUICK_REDUCE_QUANTIZATION", "INT4", engine.quantised_all_reduce);
  line.degree("--data-parallel-size", layout.dp);
  line.add("--enable-expert-parallel", layout.ep > 1);
  line.number("--max-model-len", static_cast<double>(server.context_tokens()));
  line.number("--max-num-batched-tokens", engine.max_batch_tokens);
  line.number("--max-num-seqs", engine.max_batch_size);
  line.number("--gpu-memory-utilization", engine.memory_fraction);
  line.number("--block-size", engine.block_tokens);
  line.add("--kv_cache_dtype " + server.kv_type(), !server.kv_type().empty());
  line.add("--enable_prefix_caching", engine.prefix_caching);
  line.add(engine.cuda_graph_tokens > 0 ? "--cudagraph-capture-sizes " + atom_graph_sizes(engine)
                                        : "--enforce-eager");
  line.number("--method mtp --num-speculative-tokens", engine.speculation.draft_tokens,
              server.drafter() != Drafter::none);
  line.lacks("admission", engine.admission != Admission::prompt);
  line.variable("ATOM_ENABLE_PREFILL_DELAYER", "0", !engine.dp_balancing && layout.dp > 1);
  if (engine.dp_balancing && layout.dp > 1) {
    line.variable("ATOM_PREFILL_DELAYER_TARGET_FILL", number_text(engine.dp_balancing_fill));
    line.variable("ATOM_PREFILL_DELAYER_TTFT_MAX_TICKS",
                  std::to_string(engine.dp_balancing_timeout_steps));
    line.variable("ATOM_PREFILL_DELAYER_STALL_TICKS",
                  std::to_string(engine.dp_balancing_wait_steps));
  }
  line.lacks("overlap_scheduling", !engine.overlap_scheduling);
  line.lacks("stream_interval", engine.stream_interval > 1);
  line.lacks("poll_steps", engine.poll_steps > 1);
  line.lacks("kv_capacity_tokens", engine.kv_capacity_tokens > 0);
  return line;
}

/// It has no router of its own, and vLLM's takes any server with OpenAI's interface.
RouterLaunch atom_router(std::span<const Pool> pools) {
  return gateway_launch({"vllm-router"}, pools);
}

}  // namespace

Engine atom_engine() {
  return {.name = "atom", .launch = atom_launch, .route = atom_router, .backends = {"atom"}};
}

}  // namespace rackcast
