#include "sim/plan/launch/launch.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "sim/plan/engines/engine.hpp"

namespace rackcast {
namespace {

std::string launch_obstacle(const Plan& plan) {
  for (const Pool& pool : plan.pools) {
    if (find_engine(pool.engine.scheduler)->launch == nullptr)
      return fmt::format("no server is known for {} batching", pool.engine.scheduler);
  }
  if (!plan.launch_faults.empty()) return "it would not start: " + join(plan.launch_faults, "; ");
  for (const Pool& pool : plan.pools) {
    if (pool.gpu.needs_plug_in())
      return fmt::format("{} is served by its maker's plug-in, whose flags are not known",
                         pool.gpu.name);
  }
  return plan.encode ? "the commands of an encode pool are not known" : "";
}

/// What the operator must put in the command's variables.
std::vector<std::string> variable_notes(const Server& server, bool under_mpi) {
  std::vector<std::string> notes{fmt::format("MODEL is a checkpoint with {} weights",
                                             name_of(server.system.precisions.weights))};
  if (server.drafter() == Drafter::head) notes.emplace_back("DRAFT_MODEL is its EAGLE-3 head");
  if (server.drafter() == Drafter::model) notes.emplace_back("DRAFT_MODEL is the draft model's");
  if (server.nodes() == 1) return notes;
  notes.push_back(
      under_mpi ? fmt::format("run it under MPI, with {} ranks on each of {} nodes",
                              server.gpus_per_node(), server.nodes())
                : fmt::format("run it on each of {} nodes, with NODE_RANK counting from 0 and HEAD "
                              "the first one's address",
                              server.nodes()));
  return notes;
}

void write_commands(const Pool& pool, const System& system, PoolLaunch& launch) {
  const Engine& engine = *find_engine(pool.engine.scheduler);
  const Server server{pool, system};
  launch.line = engine.launch(server);
  launch.job_step = engine.launch({pool, system, true}).command;
  launch.under_mpi = engine.runs_under_mpi;
  launch.release = to_text(pool.engine.release);
  launch.image = server_facts(pool).image;
  const std::vector<std::string> first = variable_notes(server, launch.under_mpi);
  launch.line.notes.insert(launch.line.notes.begin(), first.begin(), first.end());
  launch.line.lacks("placement", !pool.layout.order.empty() || !pool.layout.gpus.empty());
  launch.line.lacks("eviction",
                    std::ranges::count(pool.tiers, Eviction::fifo, &KvTier::eviction) > 0);
  if (server.exchange() == ExpertExchange::cheapest) {
    launch.line.notes.emplace_back(
        "the engine picks its expert exchange, and the cheapest was simulated");
  }
}

}  // namespace

Launch launch_of(const Plan& plan, const System& system, const Deployment& deployment) {
  Launch launch{.obstacle = launch_obstacle(plan)};
  launch.pools.reserve(plan.pools.size());
  for (std::size_t index = 0; index < plan.pools.size(); ++index) {
    const Pool& pool = plan.pools[index];
    const Server server{pool, system};
    PoolLaunch one{
        .pool = pool.phase,
        .replicas = deployment.pools[index].layout.total_gpus() / pool.layout.replica_gpus(),
        .nodes = server.nodes(),
        .gpus_per_node = server.gpus_per_node(),
        .architecture = pool.gpu.architecture};
    if (launch.obstacle.empty()) {
      write_commands(pool, system, one);
    } else {
      one.line.notes = {launch.obstacle};
    }
    launch.pools.push_back(std::move(one));
  }
  const PoolLaunch& first = launch.pools.front();
  // A lone prefill or decode pool is half a service, which no router can stand in front of.
  const bool is_routed = plan.disaggregated() || (first.pool == Phase::both && first.replicas > 1);
  if (!launch.obstacle.empty() || !is_routed) return launch;
  if (const RouterKind kind = plan.pools.front().router; kind > RouterKind::cache_affinity) {
    launch.without_router =
        fmt::format("the router {} is deployed by its own platform, which then starts the servers",
                    name_of(kind));
    return launch;
  }
  launch.router = find_engine(plan.pools.front().engine.scheduler)->route(plan.pools);
  for (const PoolLaunch& pool : launch.pools) {
    launch.router->line.notes.push_back(
        fmt::format("{} lists each {}replica's host:port", servers_variable(pool.pool),
                    plan.disaggregated() ? std::string(name_of(pool.pool)) + " " : ""));
  }
  return launch;
}

}  // namespace rackcast
