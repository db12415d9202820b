#include "topologies/cluster.hpp"

#include <fmt/core.h>

#include "base/document.hpp"
#include "tests/support.hpp"
#include "topologies/fabric.hpp"

namespace rackcast::testing {
namespace {

Cluster built(const std::string& text) {
  const ClusterSpec spec = load_cluster(yaml(text));
  return {spec, spec.nodes.value_or(1)};
}

std::string refusal(const std::string& text) {
  return error_of([&] { built(text); });
}

double bisection_gb_s(const std::string& text) {
  return bisection_bandwidth(built(text)).value / 1e9;
}

TEST(ClusterSpec, EveryPresetBuildsAndReadsBackFromItsDescription) {
  const std::vector<std::string_view> names = names_in(cluster_presets());
  EXPECT_EQ(names.size(), 27U);
  for (const std::string_view name : names) {
    const ClusterSpec spec = load_cluster(Value(name));
    EXPECT_EQ(spec.preset, name);
    EXPECT_EQ(Cluster(spec, 3).gpus(), 3 * spec.gpus_per_node);
    EXPECT_EQ(to_yaml(describe(load_cluster(describe(spec)))), to_yaml(describe(spec)));
  }
}

TEST(ClusterSpec, AGraphWithFaultsReadsBackFromItsDescription) {
  const std::string first = to_yaml(describe(load_cluster(yaml(R"(
    preset: hgx-h100
    scale_out:
      kind: graph
      switches: [{name: a, nodes: [0]}, {name: b, nodes: [1, 2]}]
      links: [{between: [a, b], bandwidth: 100 GB/s, latency: 2 us}]
    dead_nodes: [2]
    slow_nodes: [{node: 1, factor: 0.5}]
    dead_links: [[node0/nic0, a]]
    slow_links: [{between: [a, b], factor: 0.25}])"))));
  EXPECT_EQ(to_yaml(describe(load_cluster(yaml(first)))), first);
  EXPECT_TRUE(contains(first, "nodes: 3"));
}

TEST(ClusterSpec, ReadsAClusterOfOnesOwn) {
  const Cluster cluster = built(R"(
    gpu: {preset: h100, memory: 96 GB, memory_bandwidth: 2.4 TB/s}
    nodes: 64
    gpus_per_node: 4
    scale_up: {kind: mesh, bandwidth: 450 GB/s}
    nics: {per_node: 4, bandwidth: 200 Gb/s}
    scale_out: {kind: fat_tree, nodes_per_leaf: 16, oversubscription: 1})");
  EXPECT_EQ(cluster.gpus(), 256);
  EXPECT_EQ(cluster.nics(), 256);
  EXPECT_EQ(cluster.spec().gpu.memory, Bytes(96e9));
  EXPECT_EQ(cluster.links()[cluster.direct_link(5, 7)].capacity, gigabytes_per_second(150));
  EXPECT_EQ(cluster.links()[cluster.direct_link(7, 5)].from, 7);
  EXPECT_EQ(cluster.links()[cluster.direct_link(7, 5)].to, 5);
}

TEST(ClusterSpec, NicRatesAreInBitsAndNeedTheirUnit) {
  EXPECT_EQ(built("{preset: hgx-a100, nics: {bandwidth: 400 Gb/s}}").spec().nic_bandwidth,
            gigabytes_per_second(50));
  EXPECT_TRUE(contains(refusal("{preset: hgx-a100, nics: {bandwidth: 400}}"), "nics.bandwidth"));
}

TEST(ClusterSpec, OverridesKeepWhatTheyDoNotName) {
  const ClusterSpec slower = built("{preset: hgx-h100, scale_up: {bandwidth: 50 GB/s}}").spec();
  EXPECT_TRUE(slower.scale_up.reduction);
  EXPECT_FALSE(built("{preset: hgx-h100, scale_up: {kind: switch}}").spec().scale_up.reduction);
  EXPECT_EQ(built("{preset: gb200-nvl72, scale_up: {kind: mesh}}").spec().gpus_per_domain, 4);
  EXPECT_EQ(built("{preset: hgx-h200, gpu: {memory: 96 GB}}").spec().gpu.preset, "h200");
  EXPECT_EQ(built("{gpu: b200}").spec().scale_up.bandwidth, gigabytes_per_second(900));
}

TEST(ClusterSpec, AMapOverANamedGpuChangesThatGpu) {
  const Scratch scratch;
  const std::string own = scratch.write("own.yaml", "gpu: h100");
  std::vector<Value> clusters{
      Value::map({{"preset", own}, {"gpu", yaml("memory: 40 GiB")}}),
      scratch.write("over.yaml", "{preset: own.yaml, gpu: {memory: 40 GiB}}")};
  // As --set does it.
  for (const Value& below : {Value(own), yaml("gpu: h100"), Value("hgx-h100")}) {
    Value scenario = Value::map({{"cluster", below}});
    scenario.set_path("cluster.gpu.memory", "40GiB");
    clusters.push_back(scenario.at("cluster"));
  }
  for (const Value& cluster : clusters) {
    Accelerator expected = load_accelerator("h100");
    expected.memory = gibibytes(40);
    EXPECT_EQ(to_yaml(describe(load_cluster(cluster).gpu)), to_yaml(describe(expected)))
        << to_yaml(cluster);
  }
}

TEST(ClusterSpec, FilesMayOverrideFilesButNotInACircle) {
  const Scratch scratch;
  scratch.write("base.yaml", "{preset: hgx-b200, nodes: 4}");
  const ClusterSpec spec = load_cluster(Value(scratch.write("ours.yaml", "preset: base.yaml")));
  EXPECT_EQ(spec.name, "ours");
  EXPECT_EQ(spec.preset, "hgx-b200");
  EXPECT_EQ(spec.nodes, 4);
  const std::string loop = scratch.write("loop.yaml", "preset: loop.yaml");
  EXPECT_TRUE(contains(error_of([&] { load_cluster(Value(loop)); }), "without end"));
}

TEST(ClusterSpec, BadInputNamesItsPlaceAndCause) {
  for (const auto& [keys, expected] : std::vector<std::pair<std::string, std::string>>{
           {"node: 2", "did you mean 'nodes'"},
           {"nodes: 0", "test.yaml:1: nodes"},
           {"nodes: 100000000", "nodes"},
           {"scale_up: {domain: 12}", "must divide gpus_per_node"},
           {"scale_up: {kind: mesh, reduction: true}", "only a switch can reduce"},
           {"scale_up: {bandwidth: 0 GB/s}", "scale_up.bandwidth"},
           {"scale_out: {kind: clos}", "fat_tree"},
           {"scale_out: {shape: [2, 2]}", "means nothing to a rail network"},
           {"scale_out: {oversubscription: 0.5}", "oversubscription"},
           {"nodes: 9, scale_out: {kind: torus, shape: [2, 2]}", "the torus holds 4 nodes"},
           {"nodes: 2, scale_out: {kind: graph, switches: [{name: a, nodes: 0}]}", "node 1 is"},
           {"scale_out: {kind: graph, switches: [{name: a, nodes: [0, 0]}]}", "plugged in twice"},
           {"nodes: 2, dead_nodes: [2]", "dead_nodes"},
           {"dead_nodes: [5]", "there is no node 5"},
           {"dead_links: [[node0/nic0, nowhere]]", "has no device 'nowhere'"},
           {"dead_links: [[node0/nic0, node0/nic1]]", "no link joins"}}) {
    EXPECT_TRUE(contains(refusal("{preset: hgx-h100, " + keys + "}"), expected));
  }
  EXPECT_TRUE(contains(refusal("{nodes: 2}"), "needs a `gpu` or a `preset`"));
  EXPECT_TRUE(contains(refusal("hgx-h10"), "hgx-h100"));
}

TEST(Cluster, ARackIsOneDomainAndNeedsNoSwitches) {
  const Cluster racks = built("{preset: gb200-nvl72, nodes: 36, dead_nodes: [1]}");
  EXPECT_EQ(racks.domain_of(71), 0);
  EXPECT_EQ(racks.domain_of(72), 1);
  EXPECT_EQ(racks.node_of(72), 18);
  EXPECT_TRUE(racks.is_dead(7));
  EXPECT_FALSE(racks.is_dead(8));
  EXPECT_GT(racks.switches(), 0);
  EXPECT_EQ(built("{preset: gb200-nvl72, nodes: 18}").switches(), 0);
}

TEST(Cluster, FullFatTreesHaveTheTextbookSwitchCounts) {
  // With k ports, two tiers serve k^2/2 NICs on 3k/2 switches, and three k^3/4 on 5k^2/4.
  const auto switches = [](int nics) {
    return built(fmt::format("{{gpu: h100, gpus_per_node: 1, nodes: {}, scale_out: {{kind: "
                             "fat_tree, switch_ports: 8}}}}",
                             nics))
        .switches();
  };
  EXPECT_EQ(switches(8), 1);
  EXPECT_EQ(switches(32), 12);
  EXPECT_EQ(switches(128), 80);
}

TEST(Cluster, BisectionHasItsClosedForms) {
  EXPECT_DOUBLE_EQ(bisection_gb_s("hgx-h100"), 4 * 450);
  EXPECT_DOUBLE_EQ(bisection_gb_s("oam-mi300x"), 16 * 64);
  EXPECT_DOUBLE_EQ(bisection_gb_s("pcie-l40s"), 64);
  const auto of = [](const std::string& network) {
    return bisection_gb_s("{preset: hgx-h100, nodes: 16, scale_out: {" + network + "}}");
  };
  EXPECT_DOUBLE_EQ(of("kind: rail"), 8 * 400);
  EXPECT_DOUBLE_EQ(of("kind: fat_tree, nodes_per_leaf: 2, oversubscription: 4"), 2 * 400);
  EXPECT_DOUBLE_EQ(of("kind: fat_tree, nodes_per_leaf: 2, oversubscription: 4, routing: ecmp"),
                   2 * 400);
  EXPECT_DOUBLE_EQ(of("kind: fat_tree, nodes_per_leaf: 2, leaves_per_pod: 2, "
                      "oversubscription: 2, core_oversubscription: 4"),
                   400);
  // Two cuts through four rings.
  EXPECT_DOUBLE_EQ(of("kind: torus, shape: [4, 4], bandwidth: 10 GB/s"), 8 * 10);
  // Four groups of 1,600 GB/s, each with a third of it to each other group.
  EXPECT_NEAR(of("kind: dragonfly, nodes_per_leaf: 1, leaves_per_pod: 4"), 4 * 1600 / 3.0, 0.01);
}

}  // namespace
}  // namespace rackcast::testing
