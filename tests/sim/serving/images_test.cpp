#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {
namespace {

/// Each request has `count` images of 1,024 tokens.
std::string with_images(int count, const std::string& load, const std::string& more = "") {
  return fmt::format(
      "model: qwen3-vl-8b\nworkload: {{{}, input_tokens: 100, output_tokens: 1, images: {{count: "
      "{}, width: 1024, height: 1024}}}}\n{}",
      load, count, more);
}

const std::string one_request = "concurrency: 1, requests: 1";

TEST(Images, ARequestPaysForTheTowerAndForItsImagesTokens) {
  const RunResult images = run_with(with_images(2, one_request));
  const RunResult text = run_with("model: qwen3-vl-8b\nworkload: {" + one_request +
                                  ", input_tokens: 2148, output_tokens: 1}");
  const double tower_ms = in_ms(images.outcome.tower_time);
  EXPECT_NEAR(mean_ms(images, Metric::ttft) - mean_ms(text, Metric::ttft), tower_ms,
              0.1 * tower_ms);
  // The matrices of 27 layers over each image's 4,096 patches, and their attention.
  const double flops = 2 * 27 * 4096 * (2.0 * 1152 * (4 * 1152 + 2 * 4304) + 4.0 * 4096 * 1152);
  EXPECT_GT(tower_ms, flops / 989e9);
  EXPECT_LT(tower_ms, 4 * flops / 989e9);
}

TEST(Images, AnEncodePoolIsAQueueInFrontOfThePrompt) {
  const auto pool_of = [](int replicas, const std::string& load) {
    return run_with(with_images(
        8, load, fmt::format("deployment: {{replicas: 6, encode: {{replicas: {}}}}}", replicas)));
  };
  const double one = pool_of(1, one_request).outcome.tower_time.value;
  const std::string load = fmt::format("rate: {}, requests: 400", 0.6 / one);
  const RunResult single = pool_of(1, load);
  const RunResult pair = pool_of(2, load);
  EXPECT_NEAR(single.tower_busy_share(), 0.6, 0.06);
  EXPECT_NEAR(pair.tower_busy_share(), 0.3, 0.03);
  EXPECT_GT(mean_ms(single, Metric::ttft), mean_ms(pair, Metric::ttft));
  EXPECT_EQ(single.outcome.metrics.requests.completed, 400);
}

TEST(Images, ASlowEncodePoolMissesTheSlo) {
  EXPECT_TRUE(run_with(with_images(8, "rate: 14, requests: 600",
                                   "deployment: {replicas: 7, encode: {replicas: 1}}"))
                  .verdict.saturated);
}

TEST(Images, WhatCannotRunIsNamed) {
  const auto error = [](const std::string& changes) {
    return error_of([&] { run_with(changes); });
  };
  EXPECT_TRUE(contains(error("workload: {rate: 1, input_tokens: 9, output_tokens: 9, images: "
                             "{count: 1, width: 512, height: 512}}"),
                       "vision"));
  EXPECT_TRUE(contains(error("model: qwen3-vl-8b\ndeployment: {encode: {replicas: 1}}"), "images"));
}

}  // namespace
}  // namespace rackcast::testing
