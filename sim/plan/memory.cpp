#include "sim/plan/memory.hpp"

#include <cmath>

namespace rackcast {
namespace {

constexpr Bytes activation_value{2};
constexpr Bytes logit_value{4};
/// Hidden-sized tensors alive at once: residual, normed input, output and a collective's buffer.
constexpr double hidden_copies = 4;

/// The peak of a full step, which engines find by a profiling run.
Bytes activation_bytes(const Stage& stage, const Layout& layout, const EngineSettings& engine) {
  double widest = 0;
  for (const BlockGroup* group : stage.groups()) widest = std::max(widest, group->activations);
  const double tokens = 1.0 * engine.max_batch_tokens / layout.token_split();
  Bytes peak = activation_value * tokens * (hidden_copies * stage.hidden + widest);
  if (stage.head) {
    const double sampled = std::min(engine.max_batch_size, engine.max_batch_tokens);
    peak = std::max(peak,
                    logit_value * sampled * static_cast<double>(stage.head->n) * layout.dense_tp());
  }
  return peak;
}

void add_stage(const Stage& stage, bool frees_windows, Memory& memory) {
  memory.weights += weight_bytes(stage);
  for (const FfnGroup& group : stage.ffn) memory.routed_experts += group.expert_bytes * group.count;
  for (const MixerGroup& group : stage.mixers) {
    for (const CacheEntry& entry : group.cache) {
      const bool windowed = frees_windows && entry.keeps == CacheEntry::Keeps::window;
      (entry.keeps == CacheEntry::Keeps::state ? memory.state_per_sequence
       : windowed                              ? memory.window_per_token
                                               : memory.kv_per_token) += entry.bytes * group.count;
    }
  }
}

Bytes kv_room(const Memory& memory, const EngineSettings& engine) {
  const Bytes free = memory.total - memory.weights - memory.activations - memory.runtime;
  switch (engine.memory_rule) {
    case MemoryRule::total:
      return free - memory.total * (1 - engine.memory_fraction);
    case MemoryRule::static_part:
      return std::min(free,
                      (memory.total - memory.runtime) * engine.memory_fraction - memory.weights);
    case MemoryRule::free:
      return free * engine.memory_fraction;
  }
  return free;
}

std::int32_t longest_window(const std::vector<Stage>& stages) {
  std::int64_t window = 0;
  for (const Stage& stage : stages) {
    for (const MixerGroup& group : stage.mixers)
      window = std::max<std::int64_t>(window, group.work.window);
  }
  return window > 0 && window < (1 << 30) ? static_cast<std::int32_t>(window) : KvLayout::no_window;
}

void lay_out_kv(const EngineSettings& engine, std::int32_t window, Memory& memory) {
  const Bytes full = memory.kv_per_token;
  if (full == Bytes()) memory.kv_per_token = memory.window_per_token;
  // With recurrent layers alone no token takes room; a state then counts as one block.
  const Bytes token = memory.kv_per_token > Bytes()
                          ? memory.kv_per_token
                          : memory.state_per_sequence / engine.block_tokens;
  const auto units = [&](Bytes block) {
    return std::llround(block / (token * engine.block_tokens) * KvLayout::block_units);
  };
  constexpr double largest_cache = 1e12;
  double tokens = std::clamp(memory.kv / token, 0.0, largest_cache);
  if (engine.kv_capacity_tokens > 0) {
    tokens = std::min<double>(tokens, engine.kv_capacity_tokens);
    memory.kv = std::min(memory.kv, token * tokens);
  }
  const auto blocks = static_cast<std::int64_t>(tokens) / engine.block_tokens;
  memory.kv_capacity_tokens = blocks * engine.block_tokens;
  memory.kv_layout = {engine.block_tokens,
                      window,
                      units(full * engine.block_tokens),
                      units(memory.window_per_token * engine.block_tokens),
                      units(memory.state_per_sequence),
                      blocks * KvLayout::block_units};
}

}  // namespace

Bytes Memory::sequence_bytes(std::int32_t tokens) const {
  const Bytes full = kv_layout.full_block_units > 0 ? kv_per_token : Bytes();
  return full * tokens + window_per_token * std::min(tokens, kv_layout.window) + state_per_sequence;
}

bool Memory::holds(std::int64_t tokens) const {
  const auto length = static_cast<std::int32_t>(std::clamp<std::int64_t>(tokens, 1, 1 << 30));
  return kv_layout.units_for(length) <= kv_layout.capacity_units;
}

Bytes weight_bytes(const Stage& stage) {
  const Bytes norms = activation_value * stage.hidden * stage.block_count();
  Bytes total = stage.embedding_bytes + norms;
  if (stage.head && !stage.head_is_shared) total += stage.head->bytes();
  for (const BlockGroup* group : stage.groups()) total += bytes_of(group->matrices) * group->count;
  for (const FfnGroup& group : stage.ffn) total += group.expert_bytes * group.count;
  return total;
}

Bytes cache_bytes(const Stage& stage, std::int64_t tokens) {
  Bytes total;
  for (const MixerGroup& group : stage.mixers)
    total += cache_bytes(group.cache, tokens) * group.count;
  return total;
}

Memory account_memory(const std::vector<Stage>& stages, const std::optional<Stage>& draft,
                      const Layout& layout, const EngineSettings& engine, const Accelerator& gpu) {
  // Stages of a hybrid model differ in kind, so they are compared by sequences of a common length.
  constexpr std::int32_t common_length = 8192;
  const auto sequences = [](const Memory& memory) {
    return memory.kv / memory.sequence_bytes(common_length);
  };
  std::optional<Memory> tightest;
  for (const Stage& stage : stages) {
    Memory memory{.stage = static_cast<int>(&stage - stages.data()),
                  .total = gpu.memory,
                  .runtime = engine.runtime_memory};
    add_stage(stage, engine.frees_windows, memory);
    if (draft && stage.head) add_stage(*draft, engine.frees_windows, memory);
    memory.activations = activation_bytes(stage, layout, engine);
    memory.kv = kv_room(memory, engine);
    lay_out_kv(engine, longest_window(stages), memory);
    if (!tightest || sequences(memory) < sequences(*tightest)) tightest = memory;
  }
  return *tightest;
}

}  // namespace rackcast
