#include "comm/max_min.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace rackcast {

void MaxMinSolver::clear() {
  flows_.clear();
  uses_.clear();
  links_.clear();
}

int MaxMinSolver::add_link(double capacity) {
  links_.push_back({.spare = capacity});
  return static_cast<int>(links_.size()) - 1;
}

void MaxMinSolver::add_flow(double count, double ceiling) {
  flows_.push_back({count, ceiling, uses_.size()});
}

void MaxMinSolver::use(int link, double share) {
  uses_.push_back({link, share});
  ++flows_.back().use_count;
  links_[link].claims += share * flows_.back().count;
  ++links_[link].claimants;
}

std::span<const double> MaxMinSolver::solve() {
  // Links that fill at the same rate but for rounding are settled in one round.
  constexpr double tie = 1 + 1e-9;
  constexpr double unlimited = std::numeric_limits<double>::infinity();
  rates_.resize(flows_.size());
  rising_.resize(flows_.size());
  std::iota(rising_.begin(), rising_.end(), 0);
  for (double level = 0; !rising_.empty();) {
    double next = unlimited;
    for (FillingLink& link : links_) {
      link.level = link.claimants > 0 && link.claims > 0 ? link.spare / link.claims : unlimited;
      next = std::min(next, link.level);
    }
    for (const int flow : rising_) next = std::min(next, flows_[flow].ceiling);
    level = std::max(level, next);
    std::erase_if(rising_, [&](int flow) {
      const FlowKind& kind = flows_[flow];
      const auto uses = std::span(uses_).subspan(kind.first_use, kind.use_count);
      const auto is_full = [&](const Hop& hop) { return links_[hop.link].level <= level * tie; };
      if (kind.ceiling > level * tie && std::ranges::none_of(uses, is_full)) return false;
      rates_[flow] = level;
      for (const auto [link, share] : uses) {
        links_[link].spare -= level * share * kind.count;
        links_[link].claims -= share * kind.count;
        --links_[link].claimants;
      }
      return true;
    });
  }
  return rates_;
}

}  // namespace rackcast
