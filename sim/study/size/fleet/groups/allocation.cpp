#include "sim/study/size/fleet/groups/allocation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/study/size/nodes_down.hpp"

namespace rackcast {
namespace {

/// One replica that spans nodes, or one in each of two pools, may be more than a small load needs.
void lay_out_smaller(const SizingOptions& options, Allotment& group) {
  const ReplicaCounts& counts = *group.layout.counts;
  const bool is_small =
      group.needed.pools.size() == 1 && gpus_of(group.needed) <= group.cluster().gpus_per_node;
  if (most_replicas(group.needed) > 1 || is_small || counts.rigour() != Rigour::proof ||
      group.load >= counts.known().load)
    return;
  SearchSpace space = options.space;
  space.most_gpus = gpus_of(group.needed) - 1;
  const auto found =
      find_cheapest(Trials(counts.scenario(), counts.policy(), group.load), space).best;
  if (!found) return;
  const auto smaller = std::make_shared<const ReplicaCounts>(
      counts.scenario(), counts.policy(), ReplicaCounts::Known{*found, group.load});
  const std::optional<Deployment> needed = smaller->at(group.load);
  if (!needed || group.gpus(*needed, false, options) >= group.gpus(group.needed, false, options))
    return;
  group.needed = *needed;
  group.layout.counts = smaller;
}

Allotment on_added_gpus(const ServiceLayouts& service, double load, const SizingOptions& options) {
  const ReplicaCounts& counts = *service.added.counts;
  const std::optional<Deployment> needed = counts.at(load);
  if (!needed) {
    const std::string& name = service.service->name;
    throw Infeasible(fmt::format("{}no count of {} meets the SLO at {} times the stated load",
                                 name.empty() ? "" : "for " + name + ", ",
                                 to_text(scaled_to(counts.known().deployment, 1)),
                                 number_text(load, 3)));
  }
  Allotment group{.layout = service.added, .load = load, .needed = *needed};
  if (service.may_be_laid_out) lay_out_smaller(options, group);
  return group;
}

}  // namespace

void Allotment::list_pools(const Deployment& deployment, bool owned, const SizingOptions& options,
                           std::vector<PoolSpec>& pools) const {
  for (std::size_t index = 0; const PoolSpec& pool : spared(deployment, cluster(), options).pools) {
    if (layout.is_owned.at(index++) == owned) pools.push_back({pool.phase, pool.layout});
  }
}

int Allotment::gpus(const Deployment& deployment, bool owned, const SizingOptions& options) const {
  std::vector<PoolSpec> pools;
  list_pools(deployment, owned, options, pools);
  return footprint_of(std::move(pools), cluster());
}

int footprint_of(std::vector<PoolSpec> pools, const ClusterSpec& cluster) {
  std::ranges::stable_sort(pools, std::greater(),
                           [](const PoolSpec& pool) { return pool.layout.replica_gpus(); });
  return pools.empty() ? 0 : footprint({std::move(pools)}, cluster);
}

std::optional<Allotment> on_owned_gpus(const GroupLayout& layout, double load, int gpus,
                                       const SizingOptions& options) {
  constexpr double hopeful_share = 0.85;
  const ReplicaCounts::Known& known = layout.counts->known();
  Allotment group{.layout = layout, .load = load};
  const auto too_many = [&](int count) {
    return group.gpus(scaled_to(known.deployment, count), true, options) > gpus;
  };
  const int known_count = most_replicas(known.deployment);
  const int most = least_passing(1, known_count * (gpus + 1), 1, too_many).value() - 1;
  if (most == 0) return std::nullopt;
  if (std::floor(known_count * hopeful_share * load / known.load) <= most) {
    const std::optional<Deployment> whole = layout.counts->at(load);
    if (whole && group.gpus(*whole, true, options) <= gpus) {
      group.needed = *whole;
      return group;
    }
  }
  group.needed = scaled_to(known.deployment, most);
  const std::optional<double> carried = layout.counts->carried_by(group.needed);
  if (!carried) return std::nullopt;
  group.load = std::min(load, *carried);
  return group;
}

std::vector<Allotment> allot(std::span<const ServiceLayouts> services, double load, int owned_gpus,
                             const SizingOptions& options) {
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < services.size(); ++index) {
    if (services[index].added.counts) order.push_back(index);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) {
    const ServiceLayouts& service = services[index];
    return service.owned ? service.saving(*service.owned) : 0;
  });
  std::vector<Allotment> groups;
  for (const std::size_t index : order) {
    const ServiceLayouts& service = services[index];
    double left = load;
    if (auto group = service.owned ? on_owned_gpus(*service.owned, load, owned_gpus, options)
                                   : std::nullopt) {
      owned_gpus -= group->gpus(group->needed, true, options);
      left -= group->load;
      groups.emplace_back(*std::move(group)).service = index;
    }
    if (left > 0) groups.emplace_back(on_added_gpus(service, left, options)).service = index;
  }
  return groups;
}

}  // namespace rackcast
