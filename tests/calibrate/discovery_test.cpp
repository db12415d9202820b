// What the calibrator finds out about a cluster, and the file that it writes of it.
#include <filesystem>

#include "base/text.hpp"
#include "calibrate/cluster_file.hpp"
#include "calibrate/inventory.hpp"
#include "tests/calibrate/fixtures.hpp"
#include "topologies/cluster.hpp"

namespace rackcast::bench {
namespace {

using rackcast::testing::Scratch;
using rackcast::testing::yaml;

TEST(Discovery, FindsActiveRdmaPorts) {
  const Scratch sysfs;
  for (const auto& [name, state] : {std::pair{"mlx5_0", "4: ACTIVE\n"}, {"mlx5_1", "1: DOWN\n"}}) {
    const std::string port = std::string("class/infiniband/") + name + "/ports/1/";
    std::filesystem::create_directories(sysfs.path(port));
    sysfs.write(port + "state", state);
    sysfs.write(port + "rate", "200 Gb/sec (4X HDR)\n");
  }
  const Value nics = find_nics(sysfs.path(""));
  ASSERT_EQ(nics.items().size(), 1);
  EXPECT_EQ(nics.items()[0].at("gigabits").as_number(), 200);
  EXPECT_TRUE(find_nics(sysfs.path("absent")).items().empty());
}

TEST(Discovery, APresetNeedsItsNameAndItsSms) {
  const auto label = [](const std::string& name, int sms) {
    return gpu_label({.name = name, .sms = sms});
  };
  EXPECT_EQ(label("NVIDIA H200", 132), "h200");
  EXPECT_EQ(label("NVIDIA H20", 78), "h20");
  EXPECT_EQ(label("NVIDIA GB200", 152), "gb200");
  EXPECT_EQ(label("NVIDIA A100-SXM4-80GB", 108), "a100");
  EXPECT_EQ(label("NVIDIA RTX PRO 6000 Blackwell Server Edition", 188), "rtx-pro-6000");
  EXPECT_EQ(label("NVIDIA A100-SXM4-40GB", 108), "a100-40gb");
  EXPECT_EQ(label("NVIDIA H100 PCIe", 114), "h100-pcie");
  EXPECT_EQ(label("NVIDIA GH200 120GB", 132), "gh200");
  EXPECT_EQ(label("NVIDIA GeForce RTX 4090 Laptop GPU", 76), "nvidia-geforce-rtx-4090-laptop-gpu");
}

Discovery two_nodes_of_four(DeviceInfo device, int nvlink_peers) {
  device.visible_peers = 3;
  device.nvlink_peers.resize(nvlink_peers);
  const Value inventory = yaml(
      "{device: {name: NVIDIA H100 80GB HBM3, uuid: one}, versions: {nccl: 2.28.9}, environment: "
      "{},"
      " nics: [{gigabits: 100}, {gigabits: 200}, {gigabits: 200}]}");
  return {layout_of(2, 4), device, {}, std::vector<Value>(8, inventory)};
}

Findings measured_rates(double pair) {
  return {.math = {{GemmType::bf16, FlopRate(5e14)}},
          .pair = gigabytes_per_second(pair),
          .whole_node = gigabytes_per_second(300),
          .scale_up = gigabytes_per_second(280)};
}

TEST(Discovery, TellsTheKindsOfPeerLinkApart) {
  const auto kind = [](int nvlink_peers, double pair) {
    const Value map =
        describe_cluster(two_nodes_of_four(hopper(), nvlink_peers), measured_rates(pair), {});
    EXPECT_EQ(load_cluster(map).gpus_per_node, 4);
    EXPECT_EQ(map.find_path("nics.per_node")->as_number(), 2);
    return map.find("scale_up") != nullptr ? map.find_path("scale_up.kind")->as_text() : "preset's";
  };
  EXPECT_EQ(kind(3, 290), "preset's");
  EXPECT_EQ(kind(3, 100), "mesh");
  EXPECT_EQ(kind(1, 290), "pairs");
  EXPECT_EQ(kind(0, 290), "pcie");
}

TEST(Discovery, AnUnknownGpuIsDescribedByItsMeasuredRates) {
  DeviceInfo device = hopper();
  device.sms = 114;
  const ClusterSpec spec =
      load_cluster(describe_cluster(two_nodes_of_four(device, 3), measured_rates(290), {}));
  EXPECT_EQ(spec.gpu.preset, "");
  EXPECT_EQ(spec.gpu.peak(Precision::bf16), FlopRate(5e14));
  EXPECT_EQ(spec.nodes, 2);
}

TEST(Discovery, TwoRanksOnOneGpuAreRefused) {
  EXPECT_TRUE(contains(error_of([] { require_sound_job(two_nodes_of_four(hopper(), 3)); }),
                       "rank 1 (node0:1) has the same GPU as rank 0"));
}

/// A tray of four GPUs for each fabric id.
Discovery trays(const std::vector<std::string>& fabrics, int ports = 4) {
  Discovery found{layout_of(static_cast<int>(fabrics.size()), 4), hopper()};
  found.device.name = "NVIDIA GB200";
  found.device.sms = 152;
  for (int rank = 0; rank < found.layout.gpus(); ++rank) {
    Value& inventory = found.inventories.emplace_back(
        yaml("{device: {name: NVIDIA GB200, cores: 8}, versions: {}, environment: {}}"));
    inventory.set_path("device.uuid", std::to_string(rank));
    inventory.set_path("device.fabric", fabrics[rank / 4]);
    inventory.set("nics", Value::list_of(std::vector(ports, yaml("{gigabits: 200}"))));
  }
  return found;
}

int domain_found(const Discovery& found, double rail) {
  Findings findings = measured_rates(290);
  findings.fastest_rail = gigabytes_per_second(rail);
  return load_cluster(describe_cluster(found, findings, {})).gpus_per_domain;
}

TEST(Discovery, NvlinkDomainsFollowTheFabricsIds) {
  EXPECT_EQ(domain_found(trays({"a", "a", "b", "b", "c"}), 270), 8);
  EXPECT_EQ(domain_found(trays({"a", "b"}), 25), 4);
  EXPECT_EQ(domain_found(trays({"a", "a"}), 270), 72);  // A part of one rack.
  Discovery unused = trays({"a", "a"});
  unused.inventories[0].set_path("environment.NCCL_MNNVL_ENABLE", "0");
  EXPECT_EQ(domain_found(unused, 25), 4);
  EXPECT_TRUE(contains(error_of([] {
                         require_sound_job(trays({"a", "b", "a"}));
                       }),
                       "node2 breaks"));
}

TEST(Discovery, WithoutIdsTheMeasuredRateTellsNvlinkFromTheNetwork) {
  EXPECT_EQ(domain_found(trays({"", ""}), 270), 72);
  EXPECT_EQ(domain_found(trays({"", ""}), 25), 4);
}

TEST(Discovery, AGpusPortsAddUpAndAreNeverSlowerThanMeasured) {
  const auto nic_rate = [](int ports, double sent) {
    Findings findings = measured_rates(290);
    findings.scale_out = gigabytes_per_second(sent);
    const ClusterSpec spec = load_cluster(describe_cluster(trays({"a", "b"}, ports), findings, {}));
    EXPECT_EQ(spec.nics_per_node, 4);
    return spec.nic_bandwidth.value / 1e9;
  };
  EXPECT_DOUBLE_EQ(nic_rate(16, 380), 100);
  EXPECT_DOUBLE_EQ(nic_rate(5, 90), 25);
  EXPECT_DOUBLE_EQ(nic_rate(4, 180), 45);
}

TEST(Discovery, ARankWithOneCoreIsRefusedOnlyAcrossHosts) {
  Discovery alone = trays({"a"});
  Discovery two = trays({"a", "a"});
  for (Discovery* found : {&alone, &two}) found->inventories[2].set_path("device.cores", 1);
  EXPECT_NO_THROW(require_sound_job(alone));
  EXPECT_TRUE(contains(error_of([&] { require_sound_job(two); }), "rank 2 (node0:2) has one core"));
}

TEST(Discovery, VariablesThatHoldNcclBackAreNamed) {
  Discovery found = trays({"a"});
  found.inventories[0].set("environment", yaml("{NCCL_DEBUG: INFO, NCCL_IB_DISABLE: '0'}"));
  EXPECT_TRUE(handicaps_of(found).empty());
  found.inventories[3].set("environment", yaml("{NCCL_P2P_DISABLE: '1', NCCL_ALGO: Ring}"));
  EXPECT_TRUE(contains(join(handicaps_of(found), ""), "NCCL_ALGO=Ring, NCCL_P2P_DISABLE=1"));
}

}  // namespace
}  // namespace rackcast::bench
