#include "sim/plan/engines/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "sim/plan/plan.hpp"

namespace rackcast {

Engine vllm_engine();
Engine sglang_engine();
Engine trtllm_engine();

std::span<const Engine> engines() {
  static const std::array all{vllm_engine(), sglang_engine(), trtllm_engine(), Engine{"static"}};
  return all;
}

std::vector<std::string_view> engine_names() {
  std::vector<std::string_view> names(engines().size());
  std::ranges::transform(engines(), names.begin(), &Engine::name);
  return names;
}

std::vector<std::string_view> measured_engine_names() {
  std::vector<std::string_view> names = engine_names();
  std::erase_if(names, [](std::string_view name) { return find_engine(name)->launch == nullptr; });
  return names;
}

const Engine* find_engine(std::string_view name) {
  const auto found = std::ranges::find(engines(), name, &Engine::name);
  return found == engines().end() ? nullptr : &*found;
}

void LaunchLine::add(std::string_view flag, bool wanted) {
  if (wanted) command += fmt::format(" {}", flag);
}

void LaunchLine::number(std::string_view flag, double value) {
  add(fmt::format("{} {}", flag, number_text(value)));
}

void LaunchLine::degree(std::string_view flag, int value) {
  if (value > 1) number(flag, value);
}

bool has_fp8_cache(const System& system) {
  return activations_of(system.precisions.kv) != Precision::bf16 &&
         system.precisions.kv != Precision::fp16;
}

LaunchLine launch_line(const PoolShape& pool, const System& system) {
  const Engine& engine = *find_engine(pool.engine.scheduler);
  if (engine.launch == nullptr)
    return {"", {fmt::format("no server is known for {} batching", engine.name)}};
  LaunchLine line = engine.launch(pool, system);
  std::vector<std::string>& notes = line.notes;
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
  return line;
}

}  // namespace rackcast
