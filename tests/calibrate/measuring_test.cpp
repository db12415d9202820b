// Number formats, stopping rules and the host device.
#include <cmath>

#include "base/math/random.hpp"
#include "kernels/bench/kernel_task.hpp"
#include "tests/support.hpp"

namespace rackcast::bench {
namespace {

TEST(Numbers, NarrowFloatsDecodeToTheirPublishedValues) {
  const std::array<double, 8> e2m1{0, 0.5, 1, 1.5, 2, 3, 4, 6};
  for (std::uint32_t code = 0; code < 8; ++code) {
    EXPECT_EQ(decode(Number::e2m1, code), e2m1.at(code));
    EXPECT_EQ(decode(Number::e2m1, code + 8), -e2m1.at(code));
  }
  EXPECT_EQ(decode(Number::e4m3, 0x7E), 448);
  EXPECT_EQ(decode(Number::e4m3, 0x01), 1.0 / 512);
  EXPECT_EQ(decode(Number::bf16, 0xC040), -3);
}

TEST(Numbers, RandomValuesAreCentredAndVariedAndScalesPositive) {
  for (const Number number : {Number::fp32, Number::bf16, Number::e4m3, Number::e2m1}) {
    constexpr int count = 4000;
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < count; ++i) {
      const double value = value_at(random_values(number, 7), number, i);
      sum += value;
      squares += value * value;
      EXPECT_GE(value_at(random_scales(number, 7), number, i), 0);
    }
    EXPECT_LT(std::abs(sum), 4 * std::sqrt(squares));
    EXPECT_GT(squares / count, 0.1);
  }
}

TEST(Numbers, AnUnwrittenOutputIsWrongAtAnyTolerance) {
  const auto device = open_host_device(1);
  std::byte* output = device->reserve(buffer_alignment);
  device->fill(output, buffer_alignment, poison);
  const auto one = [](std::int64_t /*index*/) { return ExactSum{1, 1}; };
  EXPECT_NE(fault_in(*device, {output, Number::bf16, 8, one, 1e9}, 2), "");
  device->fill(output, buffer_alignment, {.set = 0x3F803F80});
  EXPECT_EQ(fault_in(*device, {output, Number::bf16, 8, one, 0}, 2), "");
}

int samples_until_settled(double noise, const Effort& effort) {
  Random random(1);
  std::vector<Duration> samples;
  Duration spent;
  while (!is_settled(samples, spent, effort)) {
    spent += samples.emplace_back(milliseconds(1 + noise * random.normal()));
  }
  return static_cast<int>(samples.size());
}

TEST(Sampling, NoiseBuysSamplesUpToTheLimits) {
  const Effort effort{.limit = seconds(1), .least_samples = 9, .most_samples = 200, .noise = 0.005};
  EXPECT_EQ(samples_until_settled(0.001, effort), 9);
  // 1.253 x 0.04 / sqrt(n) = 0.005 at n = 100.
  EXPECT_NEAR(samples_until_settled(0.04, effort), 100, 60);
  EXPECT_EQ(samples_until_settled(0.2, effort), 200);
  EXPECT_EQ(samples_until_settled(0.2, {.limit = microseconds(1)}), 3);
}

TEST(Sampling, AnOutlierMovesNeitherMedianNorSpread) {
  const Timing timing =
      summarise(std::array{seconds(9), seconds(10), seconds(500), seconds(11), seconds(8)});
  EXPECT_DOUBLE_EQ(timing.median.value, 10);
  EXPECT_DOUBLE_EQ(timing.spread, 0.2);
}

TEST(Sampling, TheSlowestRankSetsTheTimeAndEverySlotIsUsedInTurn) {
  const auto device = open_host_device(1);
  std::vector<std::int64_t> slots;
  const Work work{.call = [&](std::int64_t slot) { slots.push_back(slot); }, .cycle = 5};
  const Effort effort{.batch = seconds(8), .limit = seconds(1000)};
  const Timing timing = measure(*device, work, effort, [](Duration) { return seconds(2); });
  EXPECT_EQ(timing.median, seconds(2));
  ASSERT_EQ(slots.size(), 1 + 4 * (1 + 5));  // A guess, a batch to warm up, and five samples.
  for (std::size_t i = 2; i < slots.size(); ++i) EXPECT_EQ(slots[i], (slots[i - 1] + 1) % 5);
}

TEST(HostDevice, OpenBlasAgreesWithTheReferenceOnARaggedBatch) {
  const auto device = open_host_device(1);
  const Outcome outcome = run_kernel(*device, {.shape = {GemmType::fp32, 7, 333, 129, 3}}, {}, 64);
  EXPECT_EQ(outcome.kind, Outcome::Kind::measured) << outcome.note;
  EXPECT_GT(outcome.timing.median, Duration());
}

}  // namespace
}  // namespace rackcast::bench
