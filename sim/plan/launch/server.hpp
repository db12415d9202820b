// What an engine's file needs to write the command of one replica, and the command as it grows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/plan/plan.hpp"

namespace rackcast {

/// A command for a POSIX shell. Only numbers and fixed words go into it, so no user's text does.
struct LaunchLine {
  std::string command;             ///< Empty where there is none.
  std::vector<std::string> notes;  ///< What it leaves to the operator.

  void add(std::string_view flag, bool wanted = true);
  void number(std::string_view flag, double value, bool wanted = true);
  /// A degree of parallelism, left out where it is 1.
  void degree(std::string_view flag, int value);
  /// Sets a variable for the command, so it comes before anything is put in front of that.
  void variable(std::string_view name, std::string_view value, bool wanted = true);
  /// Notes a setting that was simulated and that this release cannot be given.
  void lacks(std::string_view setting, bool was_simulated);
};

/// A replica's ports, by their distance from its first. Engines count upwards from the last two.
enum class Port : std::uint8_t { http = 0, bootstrap = 1, ranks = 2, meeting = 10, transfer = 30 };
inline constexpr int first_port = 8000;
/// Replicas that share a node start so far apart for each GPU.
inline constexpr int ports_per_gpu = 100;
inline constexpr int router_port = 30000;
/// How long a server may take to load its weights and capture its graphs.
inline constexpr int startup_seconds = 3600;

/// An engine's entry in servers.yaml, which says what these mean.
struct ServerFacts {
  std::string image;  ///< Empty where none is known for the GPU.
  std::string router_image;
  int context_margin = 0;
  int low_latency_tokens = 0;
};
ServerFacts server_facts(const PoolShape& pool);

struct Server {
  const Pool& pool;
  const System& system;
  /// In a Slurm step, where it may share a node and so takes its ports from $PORT.
  bool is_job_step = false;

  /// The fewest over which its GPUs spread evenly.
  int nodes() const;
  int gpus_per_node() const { return pool.layout.replica_gpus() / nodes(); }
  /// A word for the shell.
  std::string port(Port which) const;
  bool is_from(const Release& release) const { return pool.engine.release >= release; }
  /// What the engine must be told so that it takes the pool's longest request.
  std::int64_t context_tokens() const;
  /// Each stage's layers, with commas between.
  std::string partition() const;
  /// Nothing where no tokens travel to their experts.
  std::optional<ExpertExchange> exchange() const;
  bool has_mixer(bool (*test)(const MixerWork&)) const;
  bool balances_experts() const;
  Drafter drafter() const { return pool.engine.speculation.drafter(system.model); }
  /// Of a full batch of decodes with their drafts.
  int decode_tokens() const;
  /// The engine's word for the cache's type. Empty for 16 bits, which it takes from the model.
  std::string kv_type() const;
};

/// Says which variable holds the folder of one of the pool's `storage_tiers`, and returns its name.
std::string note_tier_folder(const Pool& pool, std::size_t index, LaunchLine& line);

/// DeepEP's low-latency mode needs a queue for so many tokens a step.
void size_low_latency_queue(int tokens, LaunchLine& line);

/// "$DRAFT_MODEL" as a string of JSON or YAML that stands in the shell's single quotes.
inline constexpr std::string_view quoted_draft_model = R"("'"$DRAFT_MODEL"'")";

}  // namespace rackcast
