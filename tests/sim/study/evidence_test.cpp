// Which measured runs resemble a scenario, and the error bands that follow.
#include <cmath>

#include "base/math/random.hpp"
#include "base/text.hpp"
#include "sim/study/evidence/band_model.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

TEST(Evidence, CountsTheRunsThatHaveEveryMainTrait) {
  MeasuredRuns runs;
  runs.add({{"h200", "vllm", "experts"}, {"fp8 weights"}});
  runs.add({{"h200", "vllm"}, {"bf16 weights"}});
  runs.add({{"b200", "sglang"}, {"fp8 weights"}});
  const MeasuredRuns read(Value::map({{"evidence", describe(runs)}}));

  const Evidence near = read.like({{"h200", "vllm"}, {"int4 weights"}});
  EXPECT_EQ(near.runs, 2);
  EXPECT_EQ(near.distance, 1);
  EXPECT_EQ(near.unchecked, std::vector<std::string>{"int4 weights"});
  const Evidence mixed = read.like({{"b200", "vllm"}, {}});
  EXPECT_EQ(mixed.runs, 0);
  EXPECT_EQ(mixed.unchecked, std::vector<std::string>{"b200, vllm together"});
}

TEST(Evidence, WhatNoRunResemblesIsNotCalibratedAndHasAWiderBand) {
  const std::string server = "model: llama-3.1-70b\nprecision: fp8\nengine: vllm\n";
  const RunResult usual = run_with(server + "deployment: {tp: 4}");
  EXPECT_GT(usual.evidence.runs, 50);
  EXPECT_EQ(usual.standing, Standing::calibrated);

  const RunResult novel = run_with(server + "deployment: {tp: 2, cp: 2, pp: 2}");
  EXPECT_EQ(describe(novel).find_path("evidence.runs")->as_number(), 0);
  EXPECT_TRUE(contains(join(novel.evidence.unchecked, ";"), "cp"));
  EXPECT_NE(novel.standing, Standing::calibrated);
  EXPECT_GT(novel.bands.tpot.high / novel.bands.tpot.low,
            usual.bands.tpot.high / usual.bands.tpot.low);
}

TEST(Evidence, FittedBandsEndAtTheTenthAndNinetiethPercentilesOfEachKind) {
  const std::array<RunTraits, 2> kinds{RunTraits{}, RunTraits{{"speculation"}, {}}};
  const auto spread = [](int kind, int distance) { return 0.1 + 0.1 * kind + 0.05 * distance; };
  Random random(3);
  std::vector<HeldOutRun> runs(12000);
  for (int number = 0; HeldOutRun & run : runs) {
    const int kind = number % 2;
    run = {&kinds.at(kind), number++ % 3};
    run.ratios.fill(std::exp(spread(kind, run.distance) * random.normal()));
  }
  const BandModel model(describe(BandModel::fitted_to(runs).value()));
  for (const int kind : {0, 1}) {
    for (const int distance : {0, 2}) {
      const Band band = model.at(kinds.at(kind), {.runs = 1, .distance = distance}, {}).tpot;
      EXPECT_NEAR(std::log(band.high), 1.2816 * spread(kind, distance), 0.02);
      EXPECT_NEAR(std::log(band.low), -1.2816 * spread(kind, distance), 0.02);
    }
  }
}

}  // namespace
}  // namespace rackcast::testing
