// The max-min fair rates of the transfers in flight, kept up to date as they come and go.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace rackcast {

/// A link, and the share of a flow's rate that crosses it.
struct Hop {
  int link = 0;
  double share = 1;
};

/// A full link has a level, the most that it gives one transfer, and a transfer moves at the lowest
/// level on its path. Only a link that a change leaves too full, or with room to spare below its
/// level, is levelled again. All the transfers on one path count as one for this work.
class LinkSharing {
 public:
  /// A link with more paths than this is left alone while its load is within `crowded_slack` of its
  /// capacity. So the work for each transfer has a bound, however many share the link.
  static constexpr std::size_t crowd = 16;
  static constexpr double crowded_slack = 0.01;

  /// Both return the next number, from 0.
  int add_link(double capacity);
  int add_path(std::span<const Hop> hops);
  /// Gives a path that has no transfers other links.
  void reroute(int path, std::span<const Hop> hops);

  void set_transfers(int path, int count);
  /// Leaves transfers `open` of the link's capacity, from 0 to 1.
  void set_open(int link, double open);
  /// Solves what the calls above have changed, and returns the paths whose rates were set.
  std::span<const int> settle();

  double rate(int path) const { return paths_[path].rate; }
  const auto& hops(int path) const { return paths_[path].hops; }
  int transfers_on(int link) const { return links_[link].transfers; }
  /// The share that transfers take of what is open to them.
  double utilisation(int link) const { return links_[link].load / links_[link].room(); }

 private:
  struct Crossing {
    int path = 0;
    int hop = 0;
  };
  struct SharedLink {
    double capacity = 0;
    double open = 1;
    double level = HUGE_VAL;
    double load = 0;
    int transfers = 0;
    bool is_queued = false;
    std::vector<Crossing> busy_paths;

    double room() const { return capacity * open; }
  };
  struct PathHop : Hop {
    std::size_t place = 0;  ///< In the link's `busy_paths`.
  };
  struct Path {
    std::vector<PathHop> hops;
    double ceiling = 0;  ///< The rate that it would get alone.
    int transfers = 0;
    double rate = 0;
    bool is_changed = false;
  };
  struct Claim {
    double limit = 0;  ///< What its path's other links allow.
    double weight = 0;
    int path = 0;
  };

  double limit_of(const Path& path, int apart_from = -1) const;
  void set_flow(int path, int transfers, double rate);
  void check(int link);
  void find_level(int link);

  std::vector<SharedLink> links_;
  std::vector<Path> paths_;
  std::vector<int> unsettled_;  ///< Links.
  std::vector<int> changed_;    ///< Paths.
  std::vector<int> settled_;
  std::vector<Claim> claims_;  ///< Scratch.
};

}  // namespace rackcast
