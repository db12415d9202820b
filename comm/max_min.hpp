// Max-min fair rates for flows over links. Knows nothing of clusters or time.
#pragma once

#include <span>
#include <vector>

namespace rackcast {

/// A link, and the share of a flow's rate that crosses it.
struct Hop {
  int link = 0;
  double share = 1;
};

/// Progressive filling. Keeps its buffers, so that solving small problems often allocates nothing.
class MaxMinSolver {
 public:
  void clear();
  /// Links and flows are numbered in turn, from 0.
  int add_link(double capacity);
  /// Stands for `count` like flows, none faster than `ceiling`.
  void add_flow(double count, double ceiling);
  /// The flow added last puts `share` of its rate on `link`.
  void use(int link, double share);

  /// The rate of one flow of each kind. Holds until the next call.
  std::span<const double> solve();

 private:
  struct FlowKind {
    double count;
    double ceiling;
    std::size_t first_use;
    std::size_t use_count = 0;
  };
  struct FillingLink {
    double spare = 0;   ///< Capacity that fixed flows leave.
    double claims = 0;  ///< Shares of the flows that still rise.
    int claimants = 0;
    double level = 0;  ///< The rate at which it fills.
  };

  std::vector<FlowKind> flows_;
  std::vector<Hop> uses_;
  std::vector<FillingLink> links_;
  std::vector<double> rates_;
  std::vector<int> rising_;
};

}  // namespace rackcast
