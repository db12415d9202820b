#include "comm/traffic.hpp"

#include <map>

#include "base/math/random.hpp"
#include "comm/link_sharing.hpp"
#include "tests/comm/networks.hpp"

namespace rackcast::testing {
namespace {

/// Gives each path of `hops` its count of transfers, and returns their rates.
std::vector<double> rates_of(const std::vector<double>& capacities,
                             const std::vector<std::pair<std::vector<Hop>, int>>& paths) {
  LinkSharing sharing;
  for (const double capacity : capacities) sharing.add_link(capacity);
  for (const auto& [hops, count] : paths) sharing.set_transfers(sharing.add_path(hops), count);
  std::vector<double> rates;
  for (const int path : sharing.settle()) rates.push_back(sharing.rate(path));
  return rates;
}

TEST(LinkSharing, SolvesTheParkingLot) {
  // One long flow over three links, and a short flow on each. The last has a narrow link too.
  EXPECT_EQ(
      rates_of({10, 4, 10, 5}, {{{{0}, {1}, {2}}, 1}, {{{0}}, 1}, {{{1}}, 1}, {{{2}, {3}}, 1}}),
      (std::vector<double>{2, 8, 2, 5}));
}

TEST(LinkSharing, WeighsCountsAndSplitPaths) {
  // Three like flows put all of their rate on a link of 14, and a fourth half of its own.
  EXPECT_EQ(rates_of({14}, {{{{0}}, 3}, {{{0, 0.5}}, 1}}), (std::vector<double>{4, 4}));
}

/// Rates are max-min fair if no link is overfull, and each path has a full link on which no other
/// is faster. Returns how many rates were set for each change.
double expect_fair_after_each_change(int paths, double slack) {
  constexpr int links = 12;
  constexpr int changes = 1500;
  Random random(1);
  LinkSharing sharing;
  std::vector<double> capacities;
  std::vector<double> open(links, 1);
  for (int link = 0; link < links; ++link)
    sharing.add_link(capacities.emplace_back(1 + 9 * random.uniform()));
  std::vector<int> counts(paths);
  const auto change = [&](int path) {
    counts[path] = std::max(0, static_cast<int>(random.integer(-3, 2)));
    sharing.set_transfers(path, counts[path]);
  };
  for (int path = 0; path < paths; ++path) {
    const auto first = static_cast<int>(random.integer(0, 5));
    change(sharing.add_path(std::vector<Hop>{
        {first, 1}, {static_cast<int>(random.integer(6, 11)), path % 3 != 0 ? 1 : 0.5}}));
  }
  double rates_set = 0;
  for (int step = 0; step < changes && !::testing::Test::HasFailure(); ++step) {
    change(static_cast<int>(random.integer(0, paths - 1)));
    if (step % (paths / 3) == 0)
      sharing.set_open(step % links, open[step % links] = 1 - random.uniform() / 2);
    rates_set += static_cast<double>(sharing.settle().size());

    std::vector<double> fullness(links);
    std::vector<double> fastest(links);
    for (int path = 0; path < paths; ++path) {
      for (const Hop& hop : sharing.hops(path)) {
        fullness[hop.link] +=
            sharing.rate(path) * counts[path] * hop.share / capacities[hop.link] / open[hop.link];
        fastest[hop.link] = std::max(fastest[hop.link], sharing.rate(path));
      }
    }
    EXPECT_LE(std::ranges::max(fullness), 1 + slack) << "step " << step;
    for (int path = 0; path < paths; ++path) {
      const auto holds_it = [&](const Hop& hop) {
        return fullness[hop.link] >= 1 - slack &&
               sharing.rate(path) >= fastest[hop.link] * (1 - 1e-6);
      };
      EXPECT_TRUE(counts[path] == 0 || std::ranges::any_of(sharing.hops(path), holds_it)) << step;
    }
  }
  return rates_set / changes;
}

TEST(LinkSharing, StaysExactlyFairWhereLinksHaveFewPaths) {
  expect_fair_after_each_change(20, 1e-6);
}

TEST(LinkSharing, TenTimesTheCrowdIsNoMoreWorkForEachChange) {
  const double slack = LinkSharing::crowded_slack + 1e-6;
  EXPECT_LE(expect_fair_after_each_change(6000, slack), expect_fair_after_each_change(600, slack));
}

/// Four nodes of two GPUs behind one NIC, whose transfers get 45 GB/s.
class TrafficTest : public ::testing::Test {
 protected:
  void send(double at_s, std::vector<Transfer> transfers, std::uint64_t tag) {
    run_until(Instant{} + seconds(at_s));
    traffic.start(Instant{} + seconds(at_s), transfers, tag);
  }

  void run_until(Instant end) {
    for (Instant now; (now = traffic.next_completion()) < end;) {
      std::vector<std::uint64_t> tags;
      traffic.advance(now, tags);
      for (const std::uint64_t tag : tags)
        EXPECT_TRUE(ends.emplace(tag, (now - Instant{}).value).second);
    }
  }

  int tenant(const Group& group) {
    return traffic.add_tenant(network.collective(Collective::all_gather, {group}).loads());
  }

  static constexpr Bytes one_second{45e9};
  static constexpr double latency = (8 + 14 + 2 * 0.3) * 1e-6;
  Network network =
      network_of("{preset: hgx-h100, gpus_per_node: 2, nics: {per_node: 1}}", 4, priors_only());
  Traffic traffic{network};
  std::map<std::uint64_t, double> ends;
};

TEST_F(TrafficTest, ALoneTransferTakesItsBytesAndItsPathsLatency) {
  send(0, {{0, 2, one_second}}, 1);
  EXPECT_NEAR((traffic.next_completion() - Instant{}).value, 1 + latency, 1e-8);
  send(2, {{3, 3, one_second}}, 2);
  send(3, {}, 3);
  run_until(never);
  EXPECT_EQ(ends.at(2), 2);
  EXPECT_EQ(ends.at(3), 3);
  EXPECT_EQ(traffic.next_completion(), never);
}

TEST_F(TrafficTest, TransfersShareALinkAndSpeedUpWhenItClears) {
  send(0, {{0, 2, one_second * 3}}, 1);
  send(1, {{1, 4, one_second}}, 2);  // Shares node 0's NIC from 1 s to 3 s.
  send(1, {{2, 0, one_second}}, 3);  // The other direction is free.
  run_until(never);
  EXPECT_NEAR(ends.at(2), 3 + latency, 1e-8);
  EXPECT_NEAR(ends.at(1), 4 + latency, 1e-8);
  EXPECT_NEAR(ends.at(3), 2 + latency, 1e-8);
}

TEST_F(TrafficTest, ATagEndsWithItsLastTransfer) {
  send(0, {{0, 2, one_second}, {0, 2, one_second * 2}, {4, 6, one_second}}, 7);
  run_until(never);
  EXPECT_NEAR(ends.at(7), 3 + latency, 1e-8);
}

TEST_F(TrafficTest, EveryTransferArrivesOnceAndEveryByteIsCounted) {
  Random random(2);
  Bytes from_node_0;
  for (int tag = 0; tag < 500; ++tag) {
    const Transfer transfer{static_cast<int>(random.integer(0, 7)),
                            static_cast<int>(random.integer(0, 7)),
                            one_second * (tag % 10 == 0 ? 0 : random.exponential())};
    if (transfer.from < 2 && transfer.to >= 2) from_node_0 += transfer.size;
    send(tag * 0.1, {transfer}, tag);
  }
  run_until(never);
  ASSERT_EQ(ends.size(), 500U);
  const std::vector<LinkUse> uses = traffic.carried();
  const auto nic = std::ranges::find_if(uses, [&](const LinkUse& use) {
    return network.link_name(use.link) == "node0/nic0 -> leaf0";
  });
  ASSERT_NE(nic, uses.end());
  EXPECT_NEAR(nic->carried / from_node_0, 1, 1e-12);
  double last = 0;
  for (const auto& [tag, end] : ends) last = std::max(last, end);
  EXPECT_GE(last, from_node_0 / one_second);
}

TEST_F(TrafficTest, TenantsStretchEachOtherOnlyOnCommonLinks) {
  const int first = tenant({0, 2});
  const int second = tenant({1, 3});
  const int apart = tenant({4, 6});
  EXPECT_TRUE(traffic.shares_links(first));
  EXPECT_FALSE(traffic.shares_links(apart));
  for (const int each : {first, apart}) traffic.set_duty({}, each, 1);
  EXPECT_DOUBLE_EQ(traffic.slowdown(first), 1);
  traffic.set_duty({}, second, 0.5);
  EXPECT_DOUBLE_EQ(traffic.slowdown(first), 1.5);
  EXPECT_DOUBLE_EQ(traffic.slowdown(second), 2);
  EXPECT_DOUBLE_EQ(traffic.slowdown(apart), 1);
}

TEST_F(TrafficTest, ATransferAndABusyTenantSlowEachOther) {
  const int busy = tenant({0, 2});
  traffic.set_duty({}, busy, 1);
  send(0, {{1, 3, one_second}}, 1);
  EXPECT_DOUBLE_EQ(traffic.slowdown(busy), 2);
  traffic.set_duty(Instant{} + seconds(1), busy, 0);
  run_until(never);
  EXPECT_NEAR(ends.at(1), 1.5 + latency, 1e-8);
  EXPECT_DOUBLE_EQ(traffic.slowdown(busy), 1);
}

TEST(Traffic, AHandOverNeverBeatsItsNic) {
  for (const char* preset : {"hgx-h100", "hgx-h200", "hgx-b200", "oam-mi300x"}) {
    const Network network = network_of(preset, 2);
    Traffic traffic(network);
    traffic.start({}, std::vector<Transfer>{{0, 8, Bytes(8192.0 * 327680)}}, 0);
    EXPECT_GE(in_ms(traffic.next_completion() - Instant{}), 53.7) << preset;
    EXPECT_LE(in_ms(traffic.next_completion() - Instant{}), 62) << preset;
  }
}

}  // namespace
}  // namespace rackcast::testing
