// How a model is laid out over GPUs: one pool of replicas, or one for prefill and one for decode.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/settings/types.hpp"
#include "kernels/families/experts.hpp"
#include "sim/model/model.hpp"
#include "sim/plan/shifts.hpp"

namespace rackcast {

enum class ContextMode : std::uint8_t { ring, ulysses, helix };
enum class Phase : std::uint8_t { both, prefill, decode };
enum class RouterKind : std::uint8_t { least_load, round_robin, cache_affinity, dynamo, llm_d };
inline bool weighs_overlap(RouterKind router) { return router >= RouterKind::cache_affinity; }
enum class Axis : std::uint8_t { tp, cp, dp, pp };

std::string_view name_of(ContextMode mode);
std::string_view name_of(Phase phase);
std::string_view name_of(RouterKind router);
setting::Type<RouterKind> router_type();

struct Layout {
  int replicas = 1;
  int tp = 1;
  int pp = 1;
  int cp = 1;
  int dp = 1;
  int ep = 1;
  int dcp = 1;  ///< So many tensor-parallel ranks split each sequence's cache; it adds no GPU.
  ContextMode cp_mode = ContextMode::ring;
  std::vector<int> stage_layers;   ///< Empty: balanced by cost.
  std::optional<Routing> routing;  ///< Unset: the skew fitted for the engine.
  int redundant_experts = 0;
  bool expert_balancing = false;
  std::vector<Axis> order;  ///< From the fastest links outwards. Empty: tp, cp, dp, pp.
  std::vector<int> gpus;    ///< Every rank's GPU, by hand.
  /// Set by the plan. The engine's ring splits only prompts: each rank keeps the whole cache and
  /// repeats every decode.
  bool cp_copies_cache = false;
  Shifts shifts;  ///< How many of the replicas are there. Empty: all, always.

  int stage_gpus() const { return dp * cp * tp; }
  int replica_gpus() const { return pp * stage_gpus(); }
  int total_gpus() const { return replicas * replica_gpus(); }
  int expert_tp() const { return stage_gpus() / ep; }
  /// Ways that the output projection, dense blocks and the head are split.
  int dense_tp() const { return cp_mode == ContextMode::helix ? tp * cp : tp; }
  /// Ways that one scheduler's tokens are split in the linear layers.
  int token_split() const { return cp_mode == ContextMode::helix ? 1 : cp; }
};

/// "tp 4 x pp 2", leaving out the ones; with "3 replicas of" in front where there are several.
std::string to_text(const Layout& layout);
/// The keys that differ from their defaults, as a scenario's `deployment` takes them.
Value describe(const Layout& layout);

/// Why the model cannot be split this way, with the key to blame; nothing where it can.
struct LayoutFault {
  std::string key;
  std::string message;
};
std::optional<LayoutFault> find_fault(const Layout& layout, const Model& model);

/// The degrees to combine. An empty list stands for the usual ones: powers of two; for ep, whole
/// experts or none; for dcp, none or as many ranks as would hold copies of a cache.
struct DegreeChoices {
  std::vector<int> tp;
  std::vector<int> pp;
  std::vector<int> cp;
  std::vector<int> dp;
  std::vector<int> ep;
  std::vector<int> dcp;
};

/// Every one-replica layout of at most `max_gpus` GPUs that suits the model, fewest GPUs first and
/// plainest first among equals. An engine need not start them all.
std::vector<Layout> valid_layouts(const Model& model, int max_gpus,
                                  const DegreeChoices& choices = {});

struct PoolSpec {
  Phase phase = Phase::both;
  Layout layout;
  Value engine;  ///< Overrides of the scenario's engine, or null.
  Value gpu;     ///< Another accelerator than the cluster's, or null.
};

struct Deployment {
  std::vector<PoolSpec> pools;  ///< One, or prefill and then decode.
  RouterKind router = RouterKind::least_load;
  std::optional<PoolSpec> encode;  ///< Replicas of one GPU that run the vision tower alone.

  bool has_shifts() const {
    return !pools.front().layout.shifts.empty() || !pools.back().layout.shifts.empty();
  }
};

/// `spec` may be null. Layouts are checked against the model.
Deployment load_deployment(const Value& spec, const Model& model);
Value deployment_schema();
/// As `deployment.encode` takes it.
Value describe_encode_pool(const PoolSpec& pool);

}  // namespace rackcast
