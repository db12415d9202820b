#include "topologies/torus.hpp"

#include <map>
#include <set>

#include "tests/support.hpp"

namespace rackcast::testing {
namespace {

Torus torus_of(const std::string& preset, int chips) { return {load_cluster(yaml(preset)), chips}; }

double length_of(const std::vector<Torus::Hop>& hops) {
  double length = 0;
  for (const Torus::Hop& hop : hops) length += hop.share;
  return length;
}

TEST(Torus, ARunOfChipsIsACompactBox) {
  const Torus torus = torus_of("tpu7x", 512);
  std::set<Torus::Position> places;
  for (int chip = 0; chip < 64; ++chip) {
    const Torus::Position position = torus.position_of(chip);
    EXPECT_LT(std::ranges::max(position), 4);
    places.insert(position);
  }
  EXPECT_EQ(places.size(), 64U);
}

TEST(Torus, TheMeanRouteIsAQuarterOfEachRing) {
  const auto mean_hops = [](const std::string& preset, int chips) {
    const Torus torus = torus_of(preset, chips);
    double hops = 0;
    for (int from = 0; from < chips; ++from) {
      for (int to = 0; to < chips; ++to) hops += length_of(torus.route(from, to));
    }
    return hops / chips / chips;
  };
  EXPECT_DOUBLE_EQ(mean_hops("tpu7x", 64), 3 * 4 / 4.0);
  EXPECT_DOUBLE_EQ(mean_hops("tpu-v6e", 256), 2 * 16 / 4.0);
  // Along an open line of n it is (n^2 - 1) / 3n.
  EXPECT_DOUBLE_EQ(mean_hops("tpu-v6e", 64), 2 * 63 / 24.0);
}

TEST(Torus, ARouteInAnUnfinishedSliceCrossesOnlyLinksThatExist) {
  for (const std::string preset : {"tpu-v6e", "tpu7x", "trainium2"}) {
    for (const int chips : {12, 20, 48}) {
      const Torus torus = torus_of(preset, chips);
      for (int pair = 0; pair < chips * chips; ++pair) {
        const int from = pair / chips;
        const int to = pair % chips;
        std::map<int, double> gained{{from, 1}};
        gained[to] -= 1;
        for (const Torus::Hop& hop : torus.route(from, to)) {
          const double flow = hop.is_forward ? hop.share : -hop.share;
          ASSERT_LT(hop.chip, chips);
          gained[hop.chip] -= flow;
          gained[torus.after(hop.chip, hop.axis).value()] += flow;
        }
        for (const auto& [chip, bytes] : gained) ASSERT_EQ(bytes, 0) << preset << " " << pair;
      }
    }
  }
}

TEST(Torus, AShapeMustBeOfPowersOfTwo) {
  EXPECT_TRUE(contains(
      error_of([] { load_cluster(yaml("{preset: tpu7x, scale_up: {shape: [3, 4]}}")); }), "shape"));
}

}  // namespace
}  // namespace rackcast::testing
