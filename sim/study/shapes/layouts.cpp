// The guidelines that are met by another layout of the same GPUs.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sim/study/shapes/design.hpp"
#include "sim/study/shapes/guidelines.hpp"

namespace rackcast {
namespace {

/// Collects the layouts that could replace one pool's.
class LayoutChanges {
 public:
  LayoutChanges(const System& system, std::size_t pool) : system_(system), pool_(pool) {}

  const Layout& now() const { return system_.deployment.pools[pool_].layout; }

  /// Replicas take up the GPUs that the degrees leave. `spread` gives each GPU whole experts.
  void add(int tp, int cp, int dp, int pp, bool spread, ContextMode mode) {
    Layout layout{.tp = tp,
                  .pp = pp,
                  .cp = cp,
                  .dp = dp,
                  .cp_mode = mode,
                  .routing = now().routing,
                  .redundant_experts = now().redundant_experts,
                  .expert_balancing = now().expert_balancing};
    if (now().total_gpus() % layout.replica_gpus() != 0) return;
    layout.replicas = now().total_gpus() / layout.replica_gpus();
    if (spread) layout.ep = layout.stage_gpus();
    const bool placed = !now().order.empty() || !now().gpus.empty();
    const bool same = to_text(layout) == to_text(now());
    if (find_fault(layout, system_.model) || (same && !placed)) return;
    const Phase phase = system_.deployment.pools[pool_].phase;
    const std::string text =
        same ? "leave out placement" : to_text(now()) + " to " + to_text(layout);
    changes_.push_back(
        {phase == Phase::both ? text : fmt::format("{}: {}", name_of(phase), text), system_});
    changes_.back().system.deployment.pools[pool_].layout = layout;
  }

  ShapeConcern concern(std::string layers, std::string problem) {
    return {std::move(layers), std::move(problem), std::move(changes_)};
  }

 private:
  const System& system_;
  std::size_t pool_;
  std::vector<ShapeChange> changes_;
};

/// `check` gives a pool's concern, or nothing where the guideline does not apply to the pool.
template <typename Check>
std::optional<ShapeConcerns> check_pools(const System& system, const Check& check) {
  ShapeConcerns concerns;
  for (std::size_t pool = 0; pool < system.deployment.pools.size(); ++pool) {
    LayoutChanges changes(system, pool);
    if (std::optional<ShapeConcern> concern = check(changes, pool))
      concerns.push_back(std::move(*concern));
  }
  return concerns.empty() ? std::nullopt : std::optional(std::move(concerns));
}

}  // namespace

std::optional<ShapeConcerns> check_expert_spread(const System& system,
                                                 const std::vector<LinearLayer>& /*layers*/) {
  const Dimensions model = dimensions_of(system.model);
  return check_pools(
      system, [&](LayoutChanges& changes, std::size_t) -> std::optional<ShapeConcern> {
        const Layout& now = changes.now();
        if (model.experts == 0 || now.total_gpus() == now.pp) return std::nullopt;
        changes.add(now.tp, now.cp, now.dp, now.pp, true, now.cp_mode);
        const int widest = std::min(now.total_gpus() / now.pp,
                                    std::max(system.cluster.gpus_per_domain, now.stage_gpus()));
        for (int gpus = now.stage_gpus(); gpus <= widest; gpus *= 2)
          changes.add(1, 1, gpus, now.pp, true, ContextMode::ring);
        return changes.concern(
            "experts.gate_up, experts.down",
            fmt::format("each GPU holds {} experts, {} wide, under attention split {} ways",
                        model.experts / now.ep, ceil_div(model.expert_hidden, now.expert_tp()),
                        now.tp));
      });
}

std::optional<ShapeConcerns> check_attention_split(const System& system,
                                                   const std::vector<LinearLayer>& /*layers*/) {
  const Dimensions model = dimensions_of(system.model);
  // A latent is one KV head.
  const int kv_heads = std::max(1, model.kv_heads);
  return check_pools(
      system, [&](LayoutChanges& changes, std::size_t) -> std::optional<ShapeConcern> {
        const Layout& now = changes.now();
        if (now.stage_gpus() == 1) return std::nullopt;
        if (now.tp > kv_heads) {
          const int tp = std::gcd(now.tp, kv_heads);
          changes.add(tp, now.cp * now.tp / tp, now.dp, now.pp, now.ep > 1, ContextMode::helix);
          if (model.experts > 0)
            changes.add(tp, now.cp, now.dp * now.tp / tp, now.pp, now.ep > 1, now.cp_mode);
        }
        return changes.concern("attention",
                               fmt::format("at tp {}, {} GPUs each hold and read the same KV cache",
                                           now.tp, now.tp / kv_heads));
      });
}

std::optional<ShapeConcerns> check_sharding(const System& system,
                                            const std::vector<LinearLayer>& layers) {
  const int domain = system.cluster.gpus_per_domain;
  return check_pools(
      system, [&](LayoutChanges& changes, std::size_t pool) -> std::optional<ShapeConcern> {
        const Layout& now = changes.now();
        if (now.replica_gpus() == 1) return std::nullopt;
        const bool spread = now.ep > 1;
        changes.add(now.tp, now.cp, now.dp, now.pp, spread, now.cp_mode);
        if (now.stage_gpus() > domain) {
          const int tp = std::gcd(now.tp, domain);
          const int cp = std::gcd(now.cp, domain / tp);
          const int dp = std::gcd(now.dp, domain / tp / cp);
          changes.add(tp, cp, dp, now.pp, spread, now.cp_mode);
          changes.add(tp, cp, dp, now.replica_gpus() / (tp * cp * dp), spread, now.cp_mode);
          return changes.concern("every layer's collectives",
                                 fmt::format("a stage of {} GPUs leaves the {}-GPU scale-up domain",
                                             now.stage_gpus(), domain));
        }
        for (int tp = now.tp; tp % 2 == 0; tp /= 2)
          changes.add(tp / 2, now.cp, now.dp, now.pp, spread, now.cp_mode);
        if (now.pp > 1 && now.replica_gpus() <= domain)
          changes.add(now.tp * now.pp, now.cp, now.dp, 1, spread, now.cp_mode);
        if (spread) changes.add(now.tp, now.cp, now.dp, now.pp, false, now.cp_mode);
        const auto own = std::ranges::equal_range(layers, pool, {}, &LinearLayer::pool);
        const LinearLayer& thinnest = *std::ranges::min_element(
            own, {}, [](const LinearLayer& layer) { return layer.matrix.k; });
        return changes.concern(thinnest.name,
                               fmt::format("its K is only {}, and another split of these GPUs "
                                           "loses less to thin shards and waiting",
                                           thinnest.matrix.k));
      });
}

}  // namespace rackcast
