// The max-min fair rates of the transfers in flight, kept up to date as they come and go.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "comm/max_min.hpp"

namespace rackcast {

/// All the transfers on one path get the same rate, so a path counts once however many it has. A
/// link that could carry all its paths at their top rates holds none back, so a change spreads only
/// through the others.
class LinkSharing {
 public:
  /// Both return the next number, from 0.
  int add_link(double capacity);
  int add_path(std::vector<Hop> hops);

  void set_transfers(int path, int count);
  /// Leaves transfers `open` of the link's capacity, from 0 to 1.
  void set_open(int link, double open);
  /// Solves what the calls above have changed, and returns the paths whose rates were set.
  std::span<const int> settle();

  double rate(int path) const { return paths_[path].rate; }
  const std::vector<Hop>& hops(int path) const { return paths_[path].hops; }
  int transfers_on(int link) const { return links_[link].transfers; }
  /// The share that transfers take of what is open to them.
  double utilisation(int link) const;

 private:
  struct Crossing {
    int path = 0;
    double share = 1;
  };
  struct SharedLink {
    double capacity = 0;
    double open = 1;
    double wanted = 0;  ///< If every path ran at its ceiling.
    int transfers = 0;
    std::vector<Crossing> busy_paths;
    std::uint64_t visit = 0;
    int number_in_solver = 0;

    bool tight() const { return wanted > capacity * open * (1 + 1e-9); }
  };
  struct Path {
    std::vector<Hop> hops;
    double ceiling = 0;  ///< The rate that it would get alone.
    int transfers = 0;
    double rate = 0;
    std::uint64_t visit = 0;
  };

  void reach_path(int path);
  void reach_link(int link);

  std::vector<SharedLink> links_;
  std::vector<Path> paths_;
  std::vector<int> changed_paths_;
  std::vector<int> changed_links_;
  std::vector<int> reached_;
  std::uint64_t visit_ = 0;
  MaxMinSolver solver_;
};

}  // namespace rackcast
