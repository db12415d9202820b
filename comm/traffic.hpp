// What is on the links during one simulation: transfers that come and go, and replicas'
// collectives.
#pragma once

#include <cstdint>
#include <queue>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "comm/link_sharing.hpp"
#include "comm/network.hpp"

namespace rackcast {

struct Transfer {
  /// In place of one of the GPUs: storage that is attached to the network.
  static constexpr int store = -1;

  int from = 0;  ///< GPU numbers.
  int to = 0;
  Bytes size;
};

struct LinkUse {
  int link = 0;
  Bytes carried;
};

/// Shares links max-min fairly, as LinkSharing does. Times passed in never go back. Work follows
/// the transfers and memory those in flight, never the cluster.
class Traffic {
 public:
  /// The network's cluster must outlive this.
  explicit Traffic(const Network& network);

  /// Starts transfers that are reported together, under `tag`, when the last has arrived.
  void start(Instant now, std::span<const Transfer> transfers, std::uint64_t tag);
  /// `never` where nothing is in flight. May change after any other call. Never late, but
  /// `advance` to it finishes no tag where only some of a tag's transfers have arrived.
  Instant next_completion() const;
  /// Moves on to `now` and appends the tags that have finished by then.
  void advance(Instant now, std::vector<std::uint64_t>& finished);

  /// Registers the links that one pipeline stage's collectives use, and returns its handle.
  int add_tenant(std::span<const LinkLoad> loads);
  /// Whether another tenant uses any of its links. If not, and no transfer is ever started, the
  /// two calls below can be left out.
  bool shares_links(int tenant) const;
  /// The share of the time, 0 to 1, that the tenant now keeps its links busy.
  void set_duty(Instant now, int tenant, double duty);
  /// The factor, at least 1, by which the others now stretch this tenant's wire time.
  double slowdown(int tenant, bool with_transfers = true) const;
  /// What the others add to so much of the tenant's wire time, starting now. Over a run, transfers
  /// add no more than their own time on its links, however brief the one now in flight.
  Duration take_delay(int tenant, Duration wire);

  /// Bytes that transfers have put on each link that they used.
  std::vector<LinkUse> carried() const;

 private:
  template <typename Item>
  using EarliestFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

  /// The transfers between one pair of GPUs. They all move at one rate, so one count of the bytes
  /// served to each says when any of them ends.
  struct Lane {
    std::int64_t key = 0;
    Duration latency;
    double rate = 0;
    double served = 0;
    Instant served_at;
    EarliestFirst<std::pair<double, int>> ends;  ///< The count at which each ends, and its batch.
    Instant due = never;                         ///< When the first has left its sender.
    Instant queued = never;                      ///< Its time in `dues_`, which is never later.

    void serve_until(Instant now) {
      served = ends.empty() ? 0 : served + rate * (now - served_at).value;
      served_at = now;
    }
  };

  struct Batch {
    std::uint64_t tag = 0;
    std::uint64_t sequence = 0;
    std::size_t unsent = 0;
    Instant arrival;
  };

  struct Tenant {
    /// Each link, and how full the tenant keeps it beside its busiest one.
    std::vector<Hop> links;
    double duty = 0;
    Duration delayed;  ///< By transfers, so far.
  };

  struct Tenancy {
    int graph_link = 0;
    int tenants = 0;
    double duties = 0;
    double utilisation = 0;
    double capacity = 0;
    Bytes carried;  ///< By all transfers so far.

    Duration transfer_time() const { return carried / Bandwidth(capacity); }
  };

  int link_for(int graph_link);
  int lane_for(int from, int to);
  void retire_idle_lanes();
  void reschedule(Instant now);
  void drop_stale();
  void drain(Instant now);
  void arrive(int batch, Instant at);

  const Cluster& cluster_;
  TransferCosts costs_;
  Router router_;
  LinkSharing sharing_;
  std::vector<int> link_numbers_;  ///< By the graph's. Only the links in use have state.
  std::vector<Tenancy> tenancies_;
  std::unordered_map<std::int64_t, int> lane_numbers_;
  std::vector<Lane> lanes_;
  std::vector<int> retired_lanes_;
  std::size_t most_known_lanes_ = 0;
  Duration least_latency_{1e9};
  EarliestFirst<std::pair<Instant, int>>
      dues_;  ///< Stale where the lane is queued at another time.
  std::vector<Batch> batches_;
  std::vector<int> free_batches_;
  std::uint64_t started_ = 0;
  EarliestFirst<std::tuple<Instant, std::uint64_t, std::uint64_t>> arrivals_;
  std::vector<Tenant> tenants_;
  std::vector<int> lanes_to_start_;  ///< Scratch, like the next.
  std::vector<Hop> hops_;
};

}  // namespace rackcast
