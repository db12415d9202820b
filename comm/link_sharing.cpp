#include "comm/link_sharing.hpp"

#include <algorithm>
#include <utility>

namespace rackcast {

int LinkSharing::add_link(double capacity) {
  links_.push_back({.capacity = capacity});
  return static_cast<int>(links_.size()) - 1;
}

int LinkSharing::add_path(std::span<const Hop> hops) {
  const auto path = static_cast<int>(paths_.size());
  paths_.emplace_back();
  reroute(path, hops);
  return path;
}

void LinkSharing::reroute(int path, std::span<const Hop> hops) {
  Path& idle = paths_[path];
  idle.hops.clear();
  idle.hops.reserve(hops.size());
  idle.ceiling = HUGE_VAL;
  for (const Hop& hop : hops) {
    idle.hops.push_back({hop});
    idle.ceiling = std::min(idle.ceiling, links_[hop.link].capacity / hop.share);
  }
}

double LinkSharing::limit_of(const Path& path, int apart_from) const {
  double limit = HUGE_VAL;
  for (const Hop& hop : path.hops) {
    if (hop.link != apart_from) limit = std::min(limit, links_[hop.link].level);
  }
  return limit;
}

void LinkSharing::set_flow(int path, int transfers, double rate) {
  Path& changed = paths_[path];
  const double gain = rate * transfers - changed.rate * changed.transfers;
  for (const Hop& hop : changed.hops) {
    SharedLink& link = links_[hop.link];
    link.transfers += transfers - changed.transfers;
    link.load = link.transfers == 0 ? 0 : link.load + gain * hop.share;
    check(hop.link);
  }
  changed.transfers = transfers;
  changed.rate = rate;
  if (!std::exchange(changed.is_changed, true)) changed_.push_back(path);
}

void LinkSharing::set_transfers(int path, int count) {
  Path& changed = paths_[path];
  for (int index = 0; (changed.transfers > 0) != (count > 0) && index < std::ssize(changed.hops);
       ++index) {
    PathHop& hop = changed.hops[index];
    std::vector<Crossing>& busy = links_[hop.link].busy_paths;
    if (count > 0) {
      hop.place = busy.size();
      busy.push_back({path, index});
    } else {
      const Crossing moved = busy[hop.place] = busy.back();
      paths_[moved.path].hops[moved.hop].place = hop.place;
      busy.pop_back();
    }
  }
  set_flow(path, count, count > 0 ? std::min(changed.ceiling / count, limit_of(changed)) : 0);
}

void LinkSharing::set_open(int link, double open) {
  links_[link].open = open;
  check(link);
}

void LinkSharing::check(int link) {
  SharedLink& shared = links_[link];
  if ((shared.load > shared.room() || shared.level < HUGE_VAL) &&
      !std::exchange(shared.is_queued, true))
    unsettled_.push_back(link);
}

/// Paths that other links hold below an equal share leave the difference to the rest.
void LinkSharing::find_level(int link) {
  SharedLink& shared = links_[link];
  claims_.clear();
  for (const auto [number, hop] : shared.busy_paths) {
    const Path& path = paths_[number];
    claims_.push_back({std::min(path.ceiling / path.transfers, limit_of(path, link)),
                       path.hops[hop].share * path.transfers, number});
  }
  for (double level = 0, lower = -1; level > lower;) {
    double spare = shared.room();
    double weight = 0;
    for (const Claim& claim : claims_) {
      if (claim.limit <= level) {
        spare -= claim.limit * claim.weight;
      } else {
        weight += claim.weight;
      }
    }
    lower = std::exchange(level, shared.level = weight > 0 ? spare / weight : HUGE_VAL);
  }
  for (const Claim& claim : claims_) {
    const double rate = std::min(claim.limit, shared.level);
    if (rate != paths_[claim.path].rate) set_flow(claim.path, paths_[claim.path].transfers, rate);
  }
}

std::span<const int> LinkSharing::settle() {
  constexpr double rounding = 1e-9;
  // Links that kept unsettling each other would be given more slack until they stopped.
  const double patience = 1000.0 * static_cast<double>(links_.size());
  for (std::size_t next = 0; next < unsettled_.size(); ++next) {  // The list grows on the way.
    const int link = unsettled_[next];
    const double excess = utilisation(link) - 1;
    const double slack = (links_[link].busy_paths.size() > crowd ? crowded_slack : rounding) +
                         crowded_slack * std::floor(static_cast<double>(next) / patience);
    if (excess > slack || (excess < -slack && links_[link].level < HUGE_VAL)) find_level(link);
    links_[link].is_queued = false;
  }
  unsettled_.clear();
  settled_.clear();
  for (const int path : changed_) {
    paths_[path].is_changed = false;
    if (paths_[path].transfers > 0) settled_.push_back(path);
  }
  changed_.clear();
  return settled_;
}

}  // namespace rackcast
