#include "sim/plan/memory.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "sim/plan/plan.hpp"

namespace rackcast {
namespace {

using Keeps = CacheEntry::Keeps;

constexpr Bytes activation_value{2};
/// Hidden-sized tensors alive at once: residual, normed input, output and a collective's buffer.
constexpr double hidden_copies = 4;

std::int32_t request_length(std::int64_t tokens) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(tokens, 1, 1 << 30));
}

double decode_tokens(const EngineSettings& engine) {
  return std::min<double>(1.0 * engine.max_batch_size * (1 + engine.speculation.draft_tokens),
                          engine.max_batch_tokens);
}

/// The values that routed experts hold for each of a rank's tokens. Within a scale-up domain,
/// every rank gathers all the tokens unless an all-to-all is asked for.
double expert_values(const FfnGroup& group, const PoolShape& pool, const ClusterSpec& cluster) {
  if (!group.experts) return 0;
  const MemoryModel& model = pool.engine.memory_model;
  const ExpertExchange kind = pool.engine.expert_exchange;
  const bool gathers =
      !group.experts->dispatched || kind == ExpertExchange::all_gather ||
      (kind == ExpertExchange::cheapest && pool.layout.stage_gpus() <= cluster.gpus_per_domain);
  const int senders = pool.layout.dp * pool.layout.token_split();
  const double hidden = group.experts->hidden;
  const double width = 1.0 * group.ffn.expert_hidden / pool.layout.expert_tp();
  const double picks = 1.0 * group.ffn.top_k * senders;
  const double input = bytes_per_value(activations_of(group.experts->weights)) / activation_value;
  // An exchange holds each token that arrives, and what is sent back for it.
  const auto exchanged = [&](double tokens) {
    return senders > 1 ? (input + 1) * hidden * tokens : 0;
  };
  if (!gathers || !model.keeps_every_slot) {
    // Kernels without a workspace apply the activation inside the first product.
    const double own = picks / pool.layout.ep;
    return own * (hidden + width * (input + (model.keeps_every_slot ? 2 : 0))) +
           exchanged(std::min<double>(senders, own));
  }
  const double tokens = 1.0 * pool.engine.max_batch_tokens * pool.layout.dp;
  const double at_once =
      model.expert_chunk_tokens > 0 ? std::min(1.0, model.expert_chunk_tokens / tokens) : 1;
  // Two buffers take the three results in turn.
  return picks * at_once *
             (std::max(width, hidden) + std::max((group.ffn.gated ? 2 : 1) * width, hidden)) +
         exchanged(senders);
}

/// The peak of a full step, which engines find by a profiling run: that of its widest block, or of
/// sampling a full batch.
Bytes activation_bytes(const Stage& stage, const PoolShape& pool, const ClusterSpec& cluster) {
  const EngineSettings& engine = pool.engine;
  // An engine that profiles does so with a full budget, even where it will see no prompts.
  const bool only_decodes =
      pool.phase == Phase::decode && engine.memory_rule == MemoryRule::static_part;
  const double tokens = only_decodes ? decode_tokens(engine) : engine.max_batch_tokens;
  const Bytes step_value = activation_value * tokens / pool.layout.token_split();
  double widest = 0;
  double workspace = 0;
  for (const MixerGroup& group : stage.mixers) widest = std::max(widest, group.activations);
  for (const FfnGroup& group : stage.ffn) {
    const double routed = expert_values(group, pool, cluster);
    if (engine.memory_model.keeps_every_slot) workspace = std::max(workspace, routed);
    widest = std::max(widest, group.activations + routed);
  }
  const Bytes layers = step_value * (hidden_copies * stage.hidden +
                                     2.0 * (stage.residual_values - stage.hidden) + widest);
  if (!stage.head) return layers;

  // Every tensor-parallel rank gathers the logits of the whole vocabulary.
  Bytes sampling = engine.memory_model.logit * decode_tokens(engine) *
                   static_cast<double>(stage.head->n * pool.layout.dense_tp());
  if (engine.memory_model.keeps_workspace)
    sampling += step_value * (2.0 * stage.hidden + workspace);
  return std::max(layers, sampling);
}

bool asks_for_low_latency(const PoolShape& pool) {
  const ExpertExchange kind = pool.engine.expert_exchange;
  return pool.layout.ep > 1 &&
         (kind == ExpertExchange::low_latency || kind == ExpertExchange::deepep);
}

/// DeepEP's buffers. The other exchanges use those of the collectives, and activations.
Bytes exchange_bytes(const Stage& stage, const PoolShape& pool, const ClusterSpec& cluster) {
  const EngineSettings& engine = pool.engine;
  const MemoryModel& model = engine.memory_model;
  const ExpertShape* experts = stage.experts();
  if (experts == nullptr || !experts->dispatched) return {};
  const ExpertExchange kind = engine.expert_exchange;
  const bool across = pool.layout.stage_gpus() > cluster.gpus_per_domain;
  const bool both = kind == ExpertExchange::deepep || (kind == ExpertExchange::cheapest && across);
  Bytes total;
  if (both || kind == ExpertExchange::high_throughput)
    total += model.exchange_buffer * (across ? 2 : 1);
  if (both || kind == ExpertExchange::low_latency) {
    double tokens = model.low_latency_tokens;
    if (asks_for_low_latency(pool) && model.low_latency_sizing != ExchangeSizing::fixed) {
      const bool by_batch = model.low_latency_sizing == ExchangeSizing::batch;
      tokens = std::max<double>(
          tokens, (by_batch ? decode_tokens(engine) : engine.max_batch_tokens) / pool.layout.tp);
    }
    // Every expert could get all of a rank's tokens. There are two buffers to send from and two to
    // receive in, used in turn.
    constexpr double buffers = 4;
    total += activation_value * buffers * tokens * experts->hidden *
             (experts->experts + experts->routing.redundant);
  }
  return total;
}

/// Memory outside weights, activations and KV, by when the engine takes it.
struct Overheads {
  Bytes driver;       ///< Never seen.
  Bytes context;      ///< Before it measures anything.
  Bytes collectives;  ///< Between that and loading the weights.
  Bytes profiled;     ///< While it profiles a step.
  Bytes later;        ///< After it has sized the cache.

  Bytes sum() const { return driver + context + collectives + profiled + later; }
};

Overheads overheads_of(const Stage& stage, const PoolShape& pool, const ClusterSpec& cluster) {
  const EngineSettings& engine = pool.engine;
  if (engine.runtime_memory) return {.collectives = *engine.runtime_memory};
  const MemoryModel& model = engine.memory_model;
  // Captured sizes thin out as they grow, so their number follows about the root of the largest.
  constexpr double usual_graph_tokens = 512;
  const Bytes graphs =
      model.graphs *
      std::sqrt(std::min(engine.cuda_graph_tokens, engine.max_batch_tokens) / usual_graph_tokens);
  // Over PCIe there is no multicast memory, and NCCL opens few channels.
  const bool spans_fabric =
      pool.layout.stage_gpus() > 1 && cluster.scale_up.kind != ScaleUpKind::pcie;
  Overheads parts{model.driver, model.context, spans_fabric ? model.collectives : Bytes(),
                  model.libraries + exchange_bytes(stage, pool, cluster)};
  if (model.opens_collectives_first && pool.layout.tp == 1)
    parts.context += std::exchange(parts.collectives, Bytes());
  (model.profiles_graphs ? parts.profiled : parts.later) += graphs;
  return parts;
}

Bytes kv_room(const Memory& memory, const Overheads& parts, const EngineSettings& engine) {
  const MemoryModel& model = engine.memory_model;
  const Bytes free = memory.total - memory.weights - memory.activations - memory.runtime;
  const Bytes seen = memory.total - parts.driver;
  const double share = engine.memory_fraction;
  if (engine.memory_rule == MemoryRule::free) return free * share;
  if (engine.memory_rule == MemoryRule::static_part)
    return std::min(free, (seen - parts.context - parts.collectives) * share - memory.weights);
  const Bytes counted = memory.weights + memory.activations + parts.collectives + parts.profiled;
  return std::min(seen * share - counted,
                  free - std::max(model.margin, memory.activations * model.margin_share));
}

void add_stage(const Stage& stage, bool frees_windows, Memory& memory,
               std::vector<CacheKind>& kinds) {
  memory.weights += weight_bytes(stage);
  for (const FfnGroup& group : stage.ffn) memory.routed_experts += group.expert_bytes * group.count;
  for (const MixerGroup& group : stage.mixers) {
    std::set<std::ptrdiff_t> counted;
    for (CacheEntry entry : group.cache) {
      if (entry.keeps == Keeps::window && !frees_windows) entry = {Keeps::all_tokens, entry.bytes};
      auto alike = std::ranges::find_if(kinds, [&](const CacheKind& other) {
        return other.entry.keeps == entry.keeps && other.entry.window == entry.window;
      });
      if (alike == kinds.end())
        alike = kinds.insert(alike, CacheKind{{entry.keeps, Bytes(), entry.window}});
      alike->entry.bytes += entry.bytes * group.count;
      if (counted.insert(alike - kinds.begin()).second) alike->layers += group.count;
    }
  }
}

std::vector<int> window_lengths(const PoolShape& pool) {
  std::set<int> windows;
  const auto add = [&](const Stage& stage) {
    for (const MixerGroup& group : stage.mixers) {
      for (const CacheEntry& entry : group.cache) {
        if (entry.keeps == Keeps::window) windows.insert(entry.window);
      }
    }
  };
  std::ranges::for_each(pool.stages, add);
  if (pool.draft) add(*pool.draft);
  return {windows.begin(), windows.end()};
}

Memory stage_memory(const Stage& stage, const PoolShape& pool, const ClusterSpec& cluster,
                    std::span<const int> windows) {
  const EngineSettings& engine = pool.engine;
  const Overheads parts = overheads_of(stage, pool, cluster);
  Memory memory{.stage = static_cast<int>(&stage - pool.stages.data()),
                .total = pool.gpu.memory,
                .activations = activation_bytes(stage, pool, cluster),
                .runtime = parts.sum()};
  if (pool.images && stage.first_layer == 0)
    memory.activations = pool.images->beside(memory.activations);
  std::vector<CacheKind> kinds;
  add_stage(stage, engine.frees_windows, memory, kinds);
  if (pool.draft && stage.head) add_stage(*pool.draft, engine.frees_windows, memory, kinds);
  memory.cache.reserve(kinds.size());
  for (const CacheKind& kind : kinds) memory.cache.push_back(kind.entry);
  const Bytes full = memory.kept(Keeps::all_tokens);
  memory.kv_per_token = full > Bytes() ? full : memory.kept(Keeps::window);
  memory.kv = kv_room(memory, parts, engine);
  memory.kv_layout =
      lay_out_kv({memory.kv, memory.kv_per_token, kinds, windows}, engine, pool.phase);
  if (engine.kv_capacity_tokens > 0 && memory.kv_per_token > Bytes())
    memory.kv = std::min(memory.kv, memory.kv_per_token * engine.kv_capacity_tokens);
  return memory;
}

Memory tightest_memory(const PoolShape& pool, const ClusterSpec& cluster) {
  // Stages of a hybrid model differ in kind, so they are compared by sequences of a common length.
  constexpr std::int32_t common_length = 8192;
  const auto sequences = [](const Memory& memory) {
    return memory.kv / memory.sequence_bytes(common_length);
  };
  const std::vector<int> windows = window_lengths(pool);
  std::optional<Memory> tightest;
  for (const Stage& stage : pool.stages) {
    Memory memory = stage_memory(stage, pool, cluster, windows);
    if (!tightest || sequences(memory) < sequences(*tightest)) tightest = std::move(memory);
  }
  return *std::move(tightest);
}

/// The engine's own formula, lowered where that would leave too little to run a step in.
double default_fraction(const ReserveFormula& formula, const PoolShape& pool,
                        const System& system) {
  const EngineSettings& engine = pool.engine;
  const Layout& layout = pool.layout;
  const double tokens = pool.phase == Phase::decode ? decode_tokens(engine)
                        : pool.phase == Phase::both ? 1.0 * engine.max_batch_tokens * layout.dp
                                                    : engine.max_batch_tokens;
  Bytes reserve =
      formula.fixed + formula.per_token * tokens + formula.per_gpu * layout.replica_gpus();
  if (pool.phase != Phase::decode) reserve += formula.prefill_graphs;
  if (pool.phase != Phase::prefill) {
    reserve +=
        (formula.per_graph_token + formula.per_dp_graph_token * (layout.dp > 1 ? layout.dp : 0)) *
        engine.cuda_graph_tokens;
  }
  reserve = std::max(reserve, formula.least);
  if (engine.speculation.draft_tokens > 0) reserve += formula.speculation;
  if (asks_for_low_latency(pool)) reserve += formula.low_latency;
  const bool encodes = system.model.encoder_parameters > 0 && pool.phase != Phase::decode;
  constexpr double steps = 1000;
  double fraction = (1 - reserve / pool.gpu.memory) * (encodes ? formula.encoder_factor : 1);
  fraction = std::round(std::max(fraction, formula.least_fraction) * steps);
  for (const Stage& stage : pool.stages) {
    const Overheads parts = overheads_of(stage, pool, system.cluster);
    const Bytes before_weights = pool.gpu.memory - parts.driver - parts.context - parts.collectives;
    const Bytes working =
        activation_bytes(stage, pool, system.cluster) + parts.profiled + parts.later;
    fraction = std::min(fraction, std::floor((1 - working / before_weights) * steps));
  }
  constexpr double lowest_setting = 0.01;
  return std::max(lowest_setting, fraction / steps);
}

}  // namespace

Bytes Memory::kept(Keeps keeps) const {
  Bytes sum;
  for (const CacheEntry& entry : cache) sum += entry.keeps == keeps ? entry.bytes : Bytes();
  return sum;
}

bool Memory::holds(std::int64_t tokens, int chunk) const {
  KvLayout wider = kv_layout;
  for (KvLayout::Window& window : wider.windows)
    window.tokens = request_length(std::int64_t{window.tokens} + chunk);
  return wider.sequences_of(request_length(tokens)) >= 1;
}

Bytes weight_bytes(const Stage& stage) {
  const Bytes norms = activation_value * stage.hidden * stage.blocks;
  Bytes total = stage.embedding_bytes + stage.spare_bytes + norms;
  if (stage.head && !stage.head_is_shared) total += stage.head->bytes();
  for (const BlockGroup* group : stage.groups()) total += bytes_of(group->matrices) * group->count;
  for (const FfnGroup& group : stage.ffn) total += group.expert_bytes * group.count;
  for (const JointGroup& group : stage.joints) total += group.table_bytes * group.count;
  return total;
}

Bytes cache_bytes(const Stage& stage, std::int64_t tokens) {
  Bytes total;
  for (const MixerGroup& group : stage.mixers)
    total += cache_bytes(group.cache, tokens) * group.count;
  return total;
}

void account_memory(PoolShape& pool, const System& system, std::int64_t typical_request) {
  EngineSettings& engine = pool.engine;
  Memory& memory = pool.memory;
  const auto& formula = engine.memory_model.reserve;
  if (formula && !engine.has_stated_fraction && engine.memory_rule == MemoryRule::static_part)
    engine.memory_fraction = default_fraction(*formula, pool, system);
  memory = tightest_memory(pool, system.cluster);
  const int most = memory.kv_layout.most_sequences.value_or(engine.max_batch_size);
  if (!engine.has_stated_batch_size && most > 0 && most < engine.max_batch_size) {
    // The sampler then needs less, so the limit stays within the room.
    engine.max_batch_size = most;
    memory = tightest_memory(pool, system.cluster);
  }

  const KvLayout& layout = memory.kv_layout;
  const std::int32_t length = request_length(typical_request);
  const bool keeps_all = std::ranges::all_of(
      memory.cache, [](const CacheEntry& entry) { return entry.keeps == Keeps::all_tokens; });
  memory.kv_capacity_tokens = keeps_all ? layout.block_capacity_tokens()
                                        : std::llround(layout.sequences_of(length) * length);
}

}  // namespace rackcast
