#include "comm/fit/effects.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace rackcast {
namespace {

using Basis = ProfileEffect::Basis;

std::vector<std::pair<std::string, Operation>> shown_operations(const GroupShape& shape) {
  std::vector<std::pair<std::string, Operation>> shown;
  shown.reserve(all_collectives.size() + 2);
  for (const Collective kind : all_collectives)
    shown.push_back({std::string(name_of(kind)), {kind}});
  if (link_kind_of(shape) == LinkKind::node)
    shown.push_back({"an engine's own all-reduce", {Collective::all_reduce, {}, "vllm"}});
  const ExchangeKind kind = shape.islands > 1 ? ExchangeKind::low_latency : ExchangeKind::nvlink;
  // At DeepSeek-V3's sizes.
  shown.push_back({"expert exchange", {std::nullopt, {kind, false, 256, 8, Bytes(7168)}}});
  return shown;
}

/// Among the sizes that servers send.
ProfileEffect largest_change(const OperationCost& cost, const Site& site) {
  const bool by_tokens = cost.key().is_exchange();
  const CurveTable before = cost.table();
  const CurveTable after = site.table(cost);
  ProfileEffect effect;
  for (int knot = by_tokens ? 0 : 13; knot <= (by_tokens ? 13 : 28); ++knot) {
    const double ratio = after.seconds[knot] / before.seconds[knot];
    if (std::abs(std::log(ratio)) <= std::abs(std::log1p(effect.change)) + 1e-3) continue;
    effect.change = ratio - 1;
    effect.where = "at " + (by_tokens ? counted(knot_size(knot), "token") + " a GPU"
                                      : to_text(Bytes(knot_size(knot))));
  }
  return effect;
}

}  // namespace

void add_effects(const ClusterSpec& spec, const Site& site, std::vector<ProfileEffect>& effects) {
  const ProfileSet shipped(spec);
  const int island = std::max(spec.gpus_per_node, spec.gpus_per_domain);
  const int nodes = spec.nodes.value_or(2 * island / spec.gpus_per_node);
  const Cluster cluster(spec, nodes);
  std::optional<LinkKind> last;
  for (const int gpus : {std::min(spec.gpus_per_domain, spec.gpus_per_node), spec.gpus_per_node,
                         island, 2 * island}) {
    Group group(std::min(gpus, cluster.gpus()));
    std::iota(group.begin(), group.end(), 0);
    if (group.size() < 2 || (gpus > island && spec.nics_per_node == 0)) continue;
    const GroupSet groups(cluster, {group});
    const LinkKind kind = link_kind_of(groups.shape());
    if (std::exchange(last, kind) == kind) continue;
    const std::string place = fmt::format("{}, {}", spec.name, name_of(kind));
    const LinkQuality& links = site.links(kind);
    if (!links.measured) {
      effects.push_back({place, Basis::shipped});
      continue;
    }
    effects.push_back({place, Basis::measured, 1 / links.rate - 1,
                       fmt::format("{:.0f}% of the expected rate, {:+.1f} us a hop",
                                   100 * links.rate, links.delay_us)});
    for (const auto& [name, operation] : shown_operations(groups.shape())) {
      const OperationCost cost(operation, groups, shipped);
      ProfileEffect effect = largest_change(cost, site);
      effect.part = fmt::format("{} among {} GPUs", name, group.size());
      effect.basis = site.has_measured(cost) ? Basis::measured : Basis::rescaled;
      effects.push_back(std::move(effect));
    }
    if (kind == LinkKind::network || kind == LinkKind::rack)
      effects.push_back({"KV hand-over", Basis::rescaled, 1 / links.rate - 1,
                         "by the " + std::string(name_of(kind))});
  }
}

}  // namespace rackcast
