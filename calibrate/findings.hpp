// What the recorded rows say of the cluster as a whole: its best rates, and its slow parts.
#pragma once

#include "calibrate/journal.hpp"

namespace rackcast::bench {

/// Zero where nothing was measured.
struct Findings {
  std::map<GemmType, FlopRate> math;
  Bandwidth memory;
  Bandwidth pair;          ///< All-reduce between two GPUs of a node, as bus bandwidth.
  Bandwidth whole_node;    ///< The same among all of its GPUs.
  Bandwidth scale_up;      ///< The most that one GPU sent inside its node.
  Bandwidth scale_out;     ///< The most that one node sent, over all its rails.
  Bandwidth fastest_rail;  ///< The most that one GPU sent to another node.
  std::vector<std::string> slow;
};

struct PeerTime {
  std::string name;
  Duration time;
};

/// A line for each that takes more than 10% longer than the median of the others.
std::vector<std::string> slower_than_peers(std::span<const PeerTime> peers, std::string_view task);

Findings findings_of(const Plan& plan, const Journal& journal, const Layout& layout);

}  // namespace rackcast::bench
