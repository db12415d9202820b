#include "comm/patterns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <tuple>

#include "base/text.hpp"

namespace rackcast {
namespace {

constexpr int most_all_to_all_ranks = 4096;

double count_of(const Group& group) { return static_cast<double>(group.size()); }

/// On a torus, rings run along all the axes at once, each with its share of the message.
struct TorusRings {
  std::vector<Flow> flows;  ///< For each byte that a chip passes on.
  int hops = 0;             ///< One after another.
};

/// No flows where the GPUs are not a grid on one torus.
TorusRings torus_rings(const Cluster& cluster, const Group& gpus) {
  const Torus* torus = cluster.torus_of(gpus.front());
  if (torus == nullptr || torus != cluster.torus_of(gpus.back())) return {};
  const int domain = cluster.spec().gpus_per_domain;
  std::map<Torus::Position, int> members;
  std::array<std::set<int>, Torus::most_axes> stops;
  for (const int gpu : gpus) {
    const Torus::Position position = torus->position_of(gpu % domain);
    members[position] = gpu;
    for (std::size_t axis = 0; axis < stops.size(); ++axis) stops[axis].insert(position[axis]);
  }
  if (stops[0].size() * stops[1].size() * stops[2].size() != gpus.size()) return {};

  // A closed ring sends half of its bytes each way. Along an open line the end links carry all.
  const auto is_closed = [&](std::size_t axis) {
    const int ring = torus->ring_length(gpus.back() % domain, axis);
    const int gap = *std::next(stops[axis].begin()) - *stops[axis].begin();
    return ring == gap * std::ssize(stops[axis]) && stops[axis].size() > 2;
  };
  TorusRings rings;
  double capacity = 0;
  for (std::size_t axis = 0; axis < torus->axes(); ++axis) {
    if (stops[axis].size() == 1) continue;
    const bool closed = is_closed(axis);
    const double share = torus->link_share(axis);
    capacity += closed ? 2 * share : share;
    const int span = *stops[axis].rbegin() - *stops[axis].begin();
    rings.hops += closed ? (span + 1) / 2 : span;
    for (const auto& [position, gpu] : members) {
      const auto stop = stops[axis].upper_bound(position[axis]);
      if (stop == stops[axis].end() && !closed) continue;
      Torus::Position next = position;
      next[axis] = stop != stops[axis].end() ? *stop : *stops[axis].begin();
      rings.flows.push_back({gpu, members.at(next), share});
      rings.flows.push_back({members.at(next), gpu, share});
    }
  }
  for (Flow& flow : rings.flows) flow.bytes /= capacity;
  return rings;
}

/// Each GPU sends `bytes` to the next. In a mesh the channels' rings use every link alike.
void around(const Cluster& cluster, const Group& island, double bytes, Router& router) {
  if (island.size() < 2) return;
  if (const TorusRings rings = torus_rings(cluster, island); !rings.flows.empty()) {
    for (const Flow& flow : rings.flows) router.add({flow.from, flow.to, flow.bytes * bytes});
    return;
  }
  const bool mesh = cluster.spec().scale_up.kind == ScaleUpKind::mesh &&
                    cluster.domain_of(island.front()) == cluster.domain_of(island.back());
  for (std::size_t rank = 0; rank < island.size(); ++rank) {
    if (!mesh) {
      router.add({island[rank], island[(rank + 1) % island.size()], bytes});
      continue;
    }
    for (const int peer : island) router.add({island[rank], peer, bytes / (count_of(island) - 1)});
  }
}

/// One island sends `bytes` to another, each GPU to its counterpart on the same rail.
void along_rails(const Group& from, const Group& to, double bytes, Router& router) {
  const std::size_t rails = std::max(from.size(), to.size());
  for (std::size_t rail = 0; rail < rails; ++rail) {
    router.add(
        {from[rail % from.size()], to[rail % to.size()], bytes / static_cast<double>(rails)});
  }
}

/// In a binary tree numbered in order, with 0 above its root: odd numbers are the leaves.
std::size_t tree_parent(std::size_t index, std::size_t count) {
  const std::size_t lowest_bit = index & (~index + 1);
  const std::size_t above = (index - lowest_bit) | (lowest_bit << 1);
  return above < count ? above : index - lowest_bit;
}

/// Each tree carries half of the message. The second is shifted by one, so that the leaves of one
/// are the inner nodes of the other (Sanders, Speck and Traeff, 2009).
void double_binary_tree(const Islands& islands, Router& router) {
  const std::size_t count = islands.size();
  for (const std::size_t shift : {0, 1}) {
    for (std::size_t index = 1; index < count; ++index) {
      const Group& child = islands[(index + shift) % count];
      const Group& parent = islands[(tree_parent(index, count) + shift) % count];
      along_rails(child, parent, 0.5, router);
      along_rails(parent, child, 0.5, router);
    }
  }
}

Islands split_by_island(const Cluster& cluster, Group group) {
  std::ranges::sort(group);
  if (group.empty() || group.front() < 0 || group.back() >= cluster.gpus() ||
      std::ranges::adjacent_find(group) != group.end()) {
    throw std::invalid_argument("a group must name distinct GPUs of the cluster");
  }
  Islands islands;
  for (const int gpu : group) {
    if (group.size() > 1 && cluster.is_dead(gpu)) {
      throw Infeasible(fmt::format("{} is cut off from its group: its node is dead; move the group",
                                   cluster.device_name(gpu)));
    }
    if (islands.empty() || cluster.island_of(islands.back().back()) != cluster.island_of(gpu)) {
      islands.emplace_back();
    }
    islands.back().push_back(gpu);
  }
  return islands;
}

GroupShape shape_of(const Cluster& cluster, const Islands& islands) {
  GroupShape shape{.ranks = 0, .islands = static_cast<int>(islands.size()), .nodes = 0};
  int last_node = -1;
  for (const Group& island : islands) {
    shape.ranks += static_cast<int>(island.size());
    shape.per_island = std::max(shape.per_island, static_cast<int>(island.size()));
    if (const int hops = torus_rings(cluster, island).hops; hops > 0)
      shape.saved_hops += static_cast<int>(island.size()) - 1 - hops;
    shape.all_linked = shape.all_linked && cluster.spec().scale_up.kind != ScaleUpKind::pcie &&
                       cluster.domain_of(island.front()) == cluster.domain_of(island.back());
    for (const int gpu : island) {
      if (cluster.node_of(gpu) != last_node) ++shape.nodes;
      last_node = cluster.node_of(gpu);
    }
  }
  return shape;
}

}  // namespace

double Pattern::seconds_per_unit(const ByTier& efficiency) const {
  double slowest = 0;
  for (std::size_t tier = 0; tier < tier_count; ++tier) {
    slowest = std::max(slowest, busiest[tier] / efficiency[tier]);
  }
  return slowest;
}

void check_pair_count(const GroupShape& shape) {
  if (shape.ranks <= most_all_to_all_ranks) return;
  throw InputError(
      fmt::format("an exchange among all of {} GPUs is past the limit of {}; use smaller groups",
                  with_commas(shape.ranks), with_commas(most_all_to_all_ranks)));
}

GroupSet::GroupSet(const Cluster& cluster, const std::vector<Group>& siblings) : cluster_(cluster) {
  const auto spread = [](const GroupShape& shape) {
    return std::tuple(shape.islands, shape.ranks, !shape.all_linked, shape.nodes);
  };
  for (const Group& group : siblings) {
    Islands islands = split_by_island(cluster, group);
    if (group.size() == 1) continue;
    shape_ = std::ranges::max(shape_, shape_of(cluster, islands), {}, spread);
    groups_.emplace_back(group, std::move(islands));
  }
  shape_.siblings = std::max(1, static_cast<int>(groups_.size()));
}

Pattern GroupSet::route(
    const std::function<void(const Group&, const Islands&, Router&)>& send) const {
  Router router(cluster_);
  for (const auto& [group, islands] : groups_) send(group, islands, router);
  Pattern pattern{router.take()};
  for (const LinkLoad& load : pattern.loads) {
    const Link& link = cluster_.links()[load.link];
    double& busiest = pattern.busiest.at(static_cast<std::size_t>(link.tier));
    busiest = std::max(busiest, load.bytes_per_byte / link.capacity.value);
  }
  return pattern;
}

Pattern GroupSet::ring() const {
  return route([&](const Group& group, const Islands& islands, Router& router) {
    const double passed = 1 - 1 / count_of(group);
    if (islands.size() == 1) return around(cluster_, islands.front(), passed, router);
    for (std::size_t index = 0; index < islands.size(); ++index) {
      // Each GPU is the way out for its own share of the channels.
      around(cluster_, islands[index], passed * (1 - 1 / count_of(islands[index])), router);
      along_rails(islands[index], islands[(index + 1) % islands.size()], passed, router);
    }
  });
}

Pattern GroupSet::tree() const {
  return route([&](const Group& /*group*/, const Islands& islands, Router& router) {
    for (const Group& island : islands) {
      around(cluster_, island, 2 * (1 - 1 / count_of(island)), router);
    }
    double_binary_tree(islands, router);
  });
}

Pattern GroupSet::switch_reduction() const {
  return route([&](const Group& /*group*/, const Islands& islands, Router& router) {
    // A GPU sends its buffer to be added, and its own reduced shard to be multicast.
    for (const Group& island : islands) around(cluster_, island, 1 + 1 / count_of(island), router);
    double_binary_tree(islands, router);
  });
}

Pattern GroupSet::all_pairs() const {
  check_pair_count(shape_);
  return route([](const Group& group, const Islands& /*islands*/, Router& router) {
    for (const int to : group) {
      for (const int from : group) router.add({from, to, 1 / count_of(group)});
    }
  });
}

Pattern GroupSet::shift() const {
  return route([](const Group& group, const Islands& /*islands*/, Router& router) {
    for (std::size_t rank = 0; rank < group.size(); ++rank) {
      router.add({group[rank], group[(rank + 1) % group.size()], 1});
    }
  });
}

}  // namespace rackcast
