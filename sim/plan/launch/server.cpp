#include "sim/plan/launch/server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace rackcast {

EmbeddedFolder server_files();

namespace {

const Value& server_entry(const PoolShape& pool) {
  return server_files().front().document("servers").at(pool.engine.scheduler);
}

}  // namespace

void LaunchLine::add(std::string_view flag, bool wanted) {
  if (wanted) command += fmt::format(" {}", flag);
}

void LaunchLine::number(std::string_view flag, double value, bool wanted) {
  add(fmt::format("{} {}", flag, number_text(value)), wanted);
}

void LaunchLine::degree(std::string_view flag, int value) { number(flag, value, value > 1); }

void LaunchLine::variable(std::string_view name, std::string_view value, bool wanted) {
  if (wanted) command = fmt::format("{}={} {}", name, value, command);
}

void LaunchLine::lacks(std::string_view setting, bool was_simulated) {
  if (was_simulated)
    notes.push_back(fmt::format("this release has no flag for the simulated `{}`", setting));
}

ServerFacts server_facts(const PoolShape& pool) {
  const Value& entry = server_entry(pool);
  ServerFacts facts{.router_image = entry.at("router_image").as_text(),
                    .context_margin = entry.at("context_margin").as_int(0, 1024),
                    .low_latency_tokens = entry.at("low_latency_tokens").as_int(0, 1024)};
  for (const auto& [release, images] : entry.at("images").entries()) {
    if (parse_release(release) != pool.engine.release) continue;
    const Value* image = images.find(pool.gpu.is_amd() ? "cdna" : "other");
    if (image != nullptr) facts.image = image->as_text();
  }
  return facts;
}

int Server::nodes() const {
  const int gpus = pool.layout.replica_gpus();
  int count = ceil_div(gpus, system.cluster.gpus_per_node);
  while (gpus % count != 0) ++count;
  return count;
}

std::string Server::port(Port which) const {
  const int distance = static_cast<int>(which);
  if (!is_job_step) return std::to_string(first_port + distance);
  return distance == 0 ? "\"$PORT\"" : fmt::format("$((PORT + {}))", distance);
}

std::int64_t Server::context_tokens() const {
  const int margin = server_facts(pool).context_margin;
  const int drafts = margin > 0 ? pool.engine.speculation.draft_tokens : 0;
  return std::min(pool.context_tokens + margin + drafts, system.model.max_context);
}

std::string Server::partition() const {
  std::vector<std::string> layers;
  layers.reserve(pool.stages.size());
  for (const Stage& stage : pool.stages) layers.push_back(std::to_string(stage.layers));
  return join(layers, ",");
}

std::optional<ExpertExchange> Server::exchange() const {
  if (!pool.has_exchange()) return std::nullopt;
  return pool.layout.ep == 1 ? ExpertExchange::all_gather : pool.engine.expert_exchange;
}

bool Server::has_mixer(bool (*test)(const MixerWork&)) const {
  return std::ranges::any_of(pool.stages, [&](const Stage& stage) {
    return std::ranges::any_of(stage.mixers, test, &MixerGroup::work);
  });
}

bool Server::balances_experts() const {
  return pool.layout.ep > 1 && (pool.layout.expert_balancing || pool.layout.redundant_experts > 0);
}

int Server::decode_tokens() const {
  return pool.engine.max_batch_size * (1 + pool.engine.speculation.draft_tokens);
}

std::string Server::kv_type() const {
  const Value* word = server_entry(pool).at("kv_types").find(name_of(system.precisions.kv));
  return word != nullptr ? word->as_text() : "";
}

std::string note_tier_folder(const Pool& pool, std::size_t index, LaunchLine& line) {
  std::string variable = index == 0 ? "KV_FOLDER" : fmt::format("KV_FOLDER_{}", index + 1);
  line.notes.push_back(fmt::format("{} is a folder {}", variable,
                                   pool.storage_tiers()[index].shared
                                       ? "on the shared KV tier, the same for every replica"
                                       : "on the node's own KV tier"));
  return variable;
}

void size_low_latency_queue(int tokens, LaunchLine& line) {
  // DeepEP asserts two entries for each token and one more, in a queue of 1,024 by default.
  constexpr unsigned usual_depth = 1024;
  const unsigned depth = std::bit_ceil(2 * (static_cast<unsigned>(tokens) + 1));
  line.variable("NVSHMEM_QP_DEPTH", std::to_string(depth), depth > usual_depth);
}

}  // namespace rackcast
