// The code of one serving engine. Its data is in presets/, rules/ and profiles/, and its scheduler
// in sim/serving/schedulers/. No other code asks which engine is running.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace rackcast {

struct LaunchLine;
struct Pool;
struct PoolShape;
struct RouterLaunch;
struct Server;

struct Engine {
  std::string_view name;  ///< As a scenario's `scheduler` gives it.
  /// Null for a policy that no real server is known to run, which has no kernel tables either.
  LaunchLine (*launch)(const Server& server) = nullptr;
  RouterLaunch (*route)(std::span<const Pool> pools) = nullptr;
  bool runs_under_mpi = false;  ///< Whoever starts a replica over several nodes starts each rank.
  /// Changes the defaults that depend on the pool's role or layout. What the user states still
  /// wins.
  void (*adapt_defaults)(PoolShape& pool) = nullptr;
  /// How a benchmark client's `backend` begins when it is this engine.
  std::vector<std::string_view> backends;
};

/// The first is the default.
std::span<const Engine> engines();
/// The names of all, or of those with kernel tables and fitted timing of their own.
std::vector<std::string_view> engine_names();
std::vector<std::string_view> measured_engine_names();
/// Null where there is none of that name.
const Engine* find_engine(std::string_view name);

}  // namespace rackcast
