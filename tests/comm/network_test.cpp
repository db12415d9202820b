#include <fmt/core.h>

#include "comm/patterns.hpp"
#include "comm/tuning.hpp"
#include "tests/comm/networks.hpp"

namespace rackcast::testing {
namespace {

constexpr Bytes large{1e9};

double all_reduce_us(const Network& network, const std::vector<Group>& groups, Bytes size,
                     std::string_view library = "nccl") {
  return in_us(network.collective(Collective::all_reduce, groups, library).at(size).time);
}

double load_on(const Network& network, const std::vector<LinkLoad>& loads, std::string_view name) {
  double bytes = 0;
  for (const LinkLoad& load : loads) {
    if (network.link_name(load.link) == name) bytes += load.bytes_per_byte;
  }
  return bytes;
}

std::string spine_of(int oversubscription) {
  return fmt::format(
      "{{preset: hgx-h200, scale_out: {{kind: fat_tree, nodes_per_leaf: 1, "
      "oversubscription: {}}}}}",
      oversubscription);
}

TEST(Collectives, ARingAllReduceHasItsClosedForm) {
  const Network network = network_of("hgx-a100", 1, priors_only());
  const Tuning& t = prior_tuning("nccl");
  const Curve curve = network.collective(Collective::all_reduce, {gpu_run(0, 8)});
  const double wire_us = 2 * 7 / 8.0 * 1e9 / (300e3 * t.simple_efficiency);
  EXPECT_NEAR(in_us(curve.at(large).time), t.simple_base_us + 14 * t.simple_hop_us + wire_us, 1e-6);
  EXPECT_NEAR(in_us(curve.wire_time(large)), wire_us, 1e-6);
  EXPECT_NEAR(in_us(curve.at(Bytes(1)).time), t.ll_base_us + 14 * t.ll_hop_us, 1e-3);
  EXPECT_DOUBLE_EQ(load_on(network, curve.loads(), "node0/gpu3 -> scaleup0"), 1.75);
  EXPECT_EQ(curve.at(large).standing, Standing::datasheet);
}

TEST(Collectives, AnAllReduceOnATorusUsesEveryLinkOfEachChip) {
  const auto wire_us = [](const std::string& keys) {
    const Network network =
        network_of("{gpu: tpu7x, gpus_per_node: 4, scale_up: {bandwidth: 600 GB/s, " + keys + "}}",
                   16, priors_only());
    return in_us(network.collective(Collective::all_reduce, {gpu_run(0, 64)}).wire_time(large));
  };
  const double closed = wire_us("kind: torus, shape: [4, 4, 4]");
  EXPECT_NEAR(closed / wire_us("kind: switch, domain: 64"), 1, 1e-9);
  // A slice of a larger torus has no links that close its rings.
  EXPECT_NEAR(wire_us("kind: torus, shape: [8, 8, 8]") / closed, 2, 1e-9);
}

TEST(Collectives, NeverBeatTheWireAndFollowItsBandwidth) {
  const auto ms_at = [](const std::string& server, int gb_s) {
    const Network network = network_of(
        fmt::format("{{{}, scale_up: {{kind: switch, bandwidth: {} GB/s}}}}", server, gb_s));
    return all_reduce_us(network, {gpu_run(0, 8)}, Bytes(100e6), "vllm") / 1000;
  };
  for (const char* server : {"gpu: h100", "preset: hgx-a100", "preset: hgx-b200", "gpu: mi300x"}) {
    EXPECT_GE(ms_at(server, 50), 3.5) << server;
    EXPECT_LT(ms_at(server, 50), 5.5) << server;
    EXPECT_NEAR(ms_at(server, 25) / ms_at(server, 50), 2, 0.05) << server;
  }
}

TEST(Collectives, SizesBeyondTheMeasuredAreMarkedExtrapolated) {
  const Curve curve = network_of("hgx-h200").collective(Collective::all_reduce, {gpu_run(0, 8)});
  EXPECT_EQ(curve.at(Bytes(1e6)).standing, Standing::calibrated);
  EXPECT_EQ(curve.at(Bytes(8)).standing, Standing::extrapolated);
  EXPECT_EQ(curve.at(Bytes(1e12)).standing, Standing::extrapolated);
}

TEST(Collectives, BorrowedAndUnmeasuredTimesSaySo) {
  const auto standing = [](const std::string& cluster, std::string_view library) {
    const Network network = network_of(cluster);
    return network.collective(Collective::all_reduce, {gpu_run(0, 8)}, library)
        .at(Bytes(1e6))
        .standing;
  };
  EXPECT_EQ(standing("hgx-h100", "vllm"), Standing::calibrated);
  EXPECT_EQ(standing("hgx-a100", "nccl"), Standing::calibrated);
  EXPECT_EQ(standing("hgx-a100", "vllm"), Standing::rescaled);
  EXPECT_EQ(standing("hgx-h20", "nccl"), Standing::rescaled);
  EXPECT_EQ(standing("{preset: hgx-h100, scale_up: {bandwidth: 1 TB/s}}", "nccl"),
            Standing::rescaled);
  EXPECT_EQ(standing("oam-mi300x", "vllm"), Standing::datasheet);
}

TEST(Collectives, TimeIsPositiveAndRisesWithSizeEverywhere) {
  for (const std::string_view preset : names_in(cluster_presets())) {
    const Network network = network_of(std::string(preset), 80);
    for (const int ranks : {2, 3, 8, 24, 80}) {
      std::vector<Curve> curves;
      for (const char* engine : {"vllm", "trtllm"}) {
        curves.push_back(network.collective(Collective::all_reduce, {gpu_run(0, ranks)}, engine));
      }
      for (int kind = 0; kind < 5; ++kind) {
        curves.push_back(network.collective(Collective(kind), {gpu_run(0, ranks)}));
      }
      for (int kind = 0; kind < 3; ++kind) {
        curves.push_back(network.exchange({ExchangeKind(kind), kind == 1, 64, 6, Bytes(1000)},
                                          {gpu_run(0, ranks)}));
      }
      for (const Curve& curve : curves) {
        Duration before;
        for (Bytes size{1}; size < Bytes(1e13); size *= 3) {
          ASSERT_GT(curve.at(size).time, before) << preset << " " << ranks << " " << size.value;
          ASSERT_LE(curve.wire_time(size), curve.at(size).time);
          before = curve.at(size).time;
        }
      }
    }
  }
}

TEST(Collectives, OneGpuOrNoBytesCostNothing) {
  const Network network = network_of("hgx-h100");
  EXPECT_EQ(all_reduce_us(network, {{0}, {1}}, large), 0);
  EXPECT_EQ(all_reduce_us(network, {{0, 1}}, Bytes(0)), 0);
}

TEST(Collectives, TheCheapestAlgorithmWins) {
  const Network network = network_of("hgx-h100", 64, priors_only());
  const auto chosen = [&](Collective kind, const Group& group, double bytes, const char* library) {
    return network.collective(kind, {group}, library).algorithm(Bytes(bytes));
  };
  EXPECT_EQ(chosen(Collective::all_reduce, gpu_run(0, 8), 1e3, "nccl"), "ring LL");
  EXPECT_EQ(chosen(Collective::all_reduce, gpu_run(0, 8), 1e3, "vllm"), "one-shot");
  EXPECT_EQ(chosen(Collective::all_reduce, gpu_run(0, 8), 1e9, "vllm"), "NVLS");
  EXPECT_EQ(chosen(Collective::all_reduce, gpu_run(0, 512), 1e3, "vllm"), "tree LL");
  EXPECT_EQ(chosen(Collective::all_gather, gpu_run(0, 64, 8), 1e3, "nccl"), "PAT");
}

TEST(Collectives, NoIslandSendsMoreThanTwiceTheMessageInADoubleBinaryTree) {
  for (const int nodes : {2, 4, 6, 16}) {
    const Network network = network_of("hgx-h100", nodes);
    const Pattern tree = GroupSet(network.cluster(), {gpu_run(0, nodes, 8)}).tree();
    double sent = 0;
    for (int node = 0; node < nodes; ++node) {
      const double own = load_on(network, tree.loads, fmt::format("node{}/nic0 -> leaf0", node));
      EXPECT_LE(own, 2);
      sent += own;
    }
    EXPECT_DOUBLE_EQ(sent, 2 * (nodes - 1));
  }
}

TEST(Collectives, APairOfAMeshGetsOneLinkAndAllEightGetSeven) {
  const Network network = network_of("{preset: oam-mi300x, gpu: {preset: h20}}");  // Unmeasured.
  const auto wire = [&](int ranks) {
    return network.collective(Collective::all_gather, {gpu_run(0, ranks)}).wire_time(large);
  };
  EXPECT_NEAR(wire(2) / wire(8), (1 / 2.0) / (7 / 8.0 / 7), 1e-9);
}

TEST(Collectives, SiblingsShareOnlyTheLinksThatTheyHaveInCommon) {
  const Network one_nic = network_of("{preset: hgx-h100, nics: {per_node: 1}}", 2, priors_only());
  const auto wire = [&](const std::vector<Group>& groups) {
    return one_nic.collective(Collective::all_gather, groups).wire_time(large);
  };
  EXPECT_NEAR(wire({{0, 8}, {1, 9}, {2, 10}}) / wire({{0, 8}}), 3, 1e-9);
  EXPECT_EQ(wire({{0, 1}, {2, 3}}), wire({{0, 1}}));
}

TEST(Collectives, AnOversubscribedSpineSlowsOnlyWhatCrossesIt) {
  const Network full = network_of(spine_of(1), 4);
  const Network thin = network_of(spine_of(8), 4);
  const Exchange dispatch{ExchangeKind::high_throughput, false, 256, 8, Bytes(7168)};
  const Bytes batch = dispatch.bytes_per_token * 8192;
  EXPECT_NEAR(thin.exchange(dispatch, {gpu_run(0, 32)}).at(batch).time /
                  full.exchange(dispatch, {gpu_run(0, 32)}).at(batch).time,
              8, 0.7);
  EXPECT_EQ(all_reduce_us(thin, {gpu_run(0, 8)}, large),
            all_reduce_us(full, {gpu_run(0, 8)}, large));
}

TEST(Collectives, EcmpCollisionsCostWhatAdaptiveRoutingSaves) {
  const auto shift_time = [](const std::string& keys) {
    const Network network = network_of(
        "{preset: hgx-h100, scale_out: {kind: fat_tree, nodes_per_leaf: 1, switch_ports: 16" + keys,
        8);
    return all_reduce_us(network, {gpu_run(0, 64)}, large);
  };
  EXPECT_GT(shift_time(", routing: ecmp}}"), 1.5 * shift_time("}}"));
  // Naming a link makes every spine a device of its own, which must change nothing.
  EXPECT_NEAR(shift_time("}, slow_links: [{between: [leaf0, spine1], factor: 1}]}"),
              shift_time("}}"), 1e-6);
}

TEST(Collectives, ASlowNodeHoldsItsGroupBackAndADeadOneCutsItOff) {
  const Network healthy = network_of("hgx-h100", 4);
  const Network ailing =
      network_of("{preset: hgx-h100, slow_nodes: [{node: 1, factor: 0.5}], dead_nodes: [3]}", 4);
  EXPECT_NEAR(all_reduce_us(ailing, {gpu_run(0, 16)}, large * 8) /
                  all_reduce_us(healthy, {gpu_run(0, 16)}, large * 8),
              2, 0.05);
  EXPECT_EQ(all_reduce_us(ailing, {gpu_run(16, 8)}, large),
            all_reduce_us(healthy, {gpu_run(16, 8)}, large));
  EXPECT_THROW(all_reduce_us(ailing, {gpu_run(16, 16)}, large), Infeasible);
}

TEST(Exchanges, TheNormalModeSendsANodeOneCopyAndTheLowLatencyModeOneForEachExpert) {
  const Network network = network_of("hgx-h100", 2);
  const auto copies = [&](ExchangeKind kind, int top_k) {
    const Curve curve = network.exchange({kind, false, 16, top_k, Bytes(4096)}, {gpu_run(0, 16)});
    return load_on(network, curve.loads(), "node0/nic0 -> leaf0");
  };
  EXPECT_NEAR(copies(ExchangeKind::high_throughput, 2), 1 - 8 / 16.0 * 7 / 15.0, 1e-12);
  EXPECT_NEAR(copies(ExchangeKind::high_throughput, 12), 1, 1e-12);
  EXPECT_NEAR(copies(ExchangeKind::low_latency, 12), 6, 1e-12);
}

TEST(Exchanges, GroupsPastTheLimitAreRefused) {
  const Network network = network_of("hgx-h100", 513);
  EXPECT_THROW(network.collective(Collective::all_to_all, {gpu_run(0, 4104)}), InputError);
}

}  // namespace
}  // namespace rackcast::testing
