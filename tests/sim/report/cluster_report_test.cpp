#include "sim/report/show/cluster_report.hpp"

#include "base/text.hpp"
#include "tests/comm/networks.hpp"

namespace rackcast::testing {
namespace {

TEST(ClusterReport, SummarisesCountsBisectionAndCollectives) {
  const Network network = network_of("hgx-h200", 4);
  const Value summary = cluster_summary(network);
  EXPECT_EQ(summary.at("nodes").as_number(), 4);
  EXPECT_EQ(summary.at("gpus").as_number(), 32);
  EXPECT_EQ(summary.at("nics").as_number(), 32);
  EXPECT_EQ(summary.at("bisection_gb_s").as_number(), 800);
  const Value& largest = summary.at("collectives").items().back();
  const Curve curve = network.collective(Collective::all_to_all, {gpu_run(0, 32)});
  EXPECT_EQ(largest.at("times").items().back().at("latency_us").as_number(),
            in_us(curve.at(Bytes(1e9)).time));
}

TEST(ClusterReport, ALinkBetweenGpusCountsForBoth) {
  const Value summary = cluster_summary(network_of("oam-mi300x"));
  EXPECT_NEAR(summary.at("tiers").items().front().at("gb_s_per_gpu").as_number(), 448, 1e-6);
}

TEST(ClusterReport, SaysWhereAGroupIsCutOff) {
  const std::string text =
      to_text(cluster_page(network_of("{preset: hgx-h200, nics: {per_node: 0}}", 2)));
  EXPECT_TRUE(contains(text, "all_reduce among 8 GPUs"));
  EXPECT_TRUE(contains(text, "is cut off"));
}

TEST(ClusterReport, EverySwitchThatIsBilledIsDrawn) {
  for (const int nodes : {2, 4, 8, 9, 16, 32}) {
    const Network network = network_of("hgx-h200", nodes);
    int drawn = 0;
    const std::string dot = cluster_dot(network.cluster());
    for (const std::string_view line : split(dot, '\n')) {
      drawn += line.find("label=\"leaf") != std::string::npos ||
                       line.find("label=\"spine") != std::string::npos
                   ? 1
                   : 0;
    }
    EXPECT_EQ(drawn, network.cluster().switches()) << nodes;
  }
}

TEST(ClusterReport, DrawingsKeepNamesAsTextAndStaySmall) {
  const Network named = network_of(R"({preset: hgx-h200, name: 'a"<b>'})");
  EXPECT_TRUE(contains(cluster_svg(named.cluster()), "a\"&#60;b&#62;"));
  EXPECT_TRUE(contains(cluster_dot(named.cluster()), R"(label="a\"<b>)"));
  const std::string svg = cluster_svg(network_of("hgx-h200", 1000).cluster());
  EXPECT_TRUE(contains(svg, "only the first nodes"));
  EXPECT_LT(svg.size(), 200'000U);
}

TEST(ClusterReport, TheOverviewCountsEverySwitchAndStaysSmall) {
  const Network thousand = network_of("hgx-h200", 128);
  const std::string svg = cluster_overview_svg(thousand.cluster());
  // Each leaf has 32 ports down and 32 up, and each spine 64.
  EXPECT_EQ(thousand.cluster().switches(), 48);
  for (const char* part :
       {"16 spine switches", "32 leaf switches", "128 nodes, 1,024 GPUs", "50 GB/s a GPU"})
    EXPECT_TRUE(contains(svg, part));
  EXPECT_LT(cluster_overview_svg(network_of("hgx-h200", 4000).cluster()).size(), 100'000U);
}

}  // namespace
}  // namespace rackcast::testing
