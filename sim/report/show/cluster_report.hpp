// What `rackcast show cluster` prints: tiers, bisection, collective times and a drawing.
#pragma once

#include <string>

#include "base/value.hpp"
#include "comm/network.hpp"
#include "sim/report/page.hpp"

namespace rackcast {

/// Counts, `tiers`, bisection bandwidth, and `collectives`: times by size for one node, one island
/// and the whole cluster (up to 1,024 GPUs).
Value cluster_summary(const Network& network);
Page cluster_page(const Network& network);

/// Both draw the first few nodes in full and every other node as one box, and leave out what would
/// not be legible, saying so.
std::string cluster_dot(const Cluster& cluster);
std::string cluster_svg(const Cluster& cluster);
/// For reports: a mark for each switch and node, tier over tier, and the inside of one node. It
/// reads at any size.
std::string cluster_overview_svg(const Cluster& cluster);

}  // namespace rackcast
