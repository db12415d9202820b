#include "topologies/router.hpp"

#include <map>

#include "base/math/random.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

Cluster hgx_nodes(int nodes, const std::string& keys) {
  return {load_cluster(yaml("{preset: hgx-h100, " + keys + "}")), nodes};
}

/// Bytes by "from>to".
std::map<std::string, double> route_of(const Cluster& cluster, const Flow& flow) {
  Router router(cluster);
  router.add(flow);
  std::map<std::string, double> named;
  for (const auto& [link, bytes] : router.take().loads) {
    const Link& ends = cluster.links()[link];
    named[cluster.device_name(ends.from) + ">" + cluster.device_name(ends.to)] += bytes;
  }
  return named;
}

TEST(Router, StaysOnScaleUpLinksInsideADomain) {
  const std::map<std::string, double> expected{{"node0/gpu1>scaleup0", 1},
                                               {"scaleup0>node0/gpu6", 1}};
  EXPECT_EQ(route_of(hgx_nodes(1, "nodes: 1"), {1, 6}), expected);
}

TEST(Router, UnbridgedGpusCrossPcieAndTheSocketLink) {
  const Cluster pairs = hgx_nodes(1, "scale_up: {kind: pairs}");
  EXPECT_EQ(route_of(pairs, {2, 3}).size(), 1U);
  EXPECT_FALSE(route_of(pairs, {1, 2}).contains("node0/cpu0>node0/cpu1"));
  EXPECT_EQ(route_of(pairs, {3, 4}).at("node0/cpu0>node0/cpu1"), 1);
}

TEST(Router, PxnReachesTheReceiversRailOverNvlink) {
  const Cluster rails = hgx_nodes(2, "nodes: 2");
  const auto forwarded = route_of(rails, {0, 11});
  EXPECT_TRUE(forwarded.contains("scaleup0>node0/gpu3"));
  EXPECT_TRUE(forwarded.contains("node0/nic3>leaf3"));
  EXPECT_FALSE(forwarded.contains("leaf0>spine0"));
  EXPECT_TRUE(route_of(rails, {.from = 0, .to = 11, .forwards = false}).contains("leaf0>spine0"));
  EXPECT_TRUE(route_of(hgx_nodes(2, "scale_out: {pxn: false}"), {0, 11}).contains("leaf0>spine0"));
}

TEST(Router, EcmpPicksOnePathAndAdaptiveRoutingSpreadsByCapacity) {
  const std::string tree = "scale_out: {kind: fat_tree, nodes_per_leaf: 1, switch_ports: 8";
  for (const auto& [link, bytes] : route_of(hgx_nodes(2, tree + ", routing: ecmp}"), {0, 8})) {
    EXPECT_EQ(bytes, 1) << link;
  }
  const auto spread = route_of(
      hgx_nodes(2, tree + "}, slow_links: [{between: [leaf0, spine0], factor: 0.25}]"), {0, 8});
  EXPECT_DOUBLE_EQ(spread.at("leaf0>spine0"), 0.2);
  EXPECT_DOUBLE_EQ(spread.at("leaf0>spine1"), 0.8);
}

TEST(Router, GoesAroundDeadLinksUntilNoneIsLeft) {
  const auto around = route_of(hgx_nodes(2, "dead_links: [[node0/nic0, leaf0]]"), {0, 8});
  EXPECT_FALSE(around.contains("node0/nic0>leaf0"));
  EXPECT_DOUBLE_EQ(around.at("leaf0>node1/nic0"), 1);
  const Cluster cut =
      hgx_nodes(2, "scale_out: {kind: fat_tree, nodes_per_leaf: 1}, dead_links: [[leaf0, spine0]]");
  EXPECT_THROW(route_of(cut, {0, 8}), Infeasible);
  EXPECT_THROW(route_of(hgx_nodes(2, "dead_nodes: 1"), {0, 8}), Infeasible);
  EXPECT_TRUE(contains(error_of([] {
                         route_of(hgx_nodes(2, "nics: {per_node: 0}"), {0, 8});
                       }),
                       "have no NICs"));
}

TEST(Router, LatencyCountsTheCablesOnTheShortestPath) {
  const Cluster ring = hgx_nodes(8, "scale_out: {kind: torus, shape: [8], latency: 1 us}");
  Router router(ring);
  router.add({0, 6 * 8});  // Two hops backwards, and a NIC's cable at each end.
  EXPECT_NEAR(in_us(router.take().latency), 4, 1e-9);
}

TEST(Router, BytesAreConservedAtEveryDeviceOfEveryKindOfNetwork) {
  Random random(1);
  for (const std::string network :
       {"kind: rail, nodes_per_leaf: 4", "kind: rail, tiers: 1", "kind: torus",
        "kind: fat_tree, nodes_per_leaf: 2, leaves_per_pod: 3", "kind: fat_tree, switch_ports: 16",
        "kind: dragonfly, nodes_per_leaf: 2, leaves_per_pod: 3"}) {
    for (const char* variant :
         {"}", ", routing: ecmp}", "}, scale_up: {kind: mesh}",
          "}, scale_up: {kind: pcie}, nics: {per_node: 3}", "}, nics: {per_node: 16}"}) {
      const Cluster cluster = hgx_nodes(23, "scale_out: {" + network + variant);
      Router router(cluster);
      std::vector<double> surplus(cluster.devices().size());
      for (int flow = 0; flow < 50; ++flow) {
        const auto from = static_cast<int>(random.integer(0, cluster.gpus() - 1));
        const auto to = static_cast<int>(random.integer(0, cluster.gpus() - 1));
        router.add({from, to, 1, flow % 2 == 0});
        surplus[from] += 1;
        surplus[to] -= 1;
      }
      for (const auto& [link, bytes] : router.take().loads) {
        surplus[cluster.links()[link].from] -= bytes;
        surplus[cluster.links()[link].to] += bytes;
      }
      for (const double left : surplus) ASSERT_NEAR(left, 0, 1e-9) << network << variant;
    }
  }
}

}  // namespace
}  // namespace rackcast::testing
