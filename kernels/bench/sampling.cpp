#include "kernels/bench/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/math/least_squares.hpp"

namespace rackcast::bench {
namespace {

constexpr int fewest_samples = 3;
constexpr double most_calls = 256;
constexpr int most_warm_up_batches = 2000;
/// A batch longer than this dwarfs its own launch and the ranks' skew.
constexpr Duration longest_lead_in = milliseconds(5);
/// Keeps a clock that did not tick from giving a time of zero.
constexpr Duration shortest_call = seconds(1e-9);

std::int64_t calls_in_batch(Duration call, const Effort& effort) {
  return static_cast<std::int64_t>(std::clamp(std::ceil(effort.batch / call), 1.0, most_calls));
}

}  // namespace

Timing summarise(std::span<const Duration> samples) {
  std::vector<double> times;
  for (const Duration sample : samples) times.push_back(sample.value);
  const double median = quantile(times, 0.5);
  return {.median = seconds(median),
          .spread = (quantile(times, 0.75) - quantile(times, 0.25)) / median,
          .samples = static_cast<int>(samples.size())};
}

bool is_settled(std::span<const Duration> samples, Duration spent, const Effort& effort) {
  // For normal noise, sigma is IQR / 1.349 and the median's error is 1.253 sigma / sqrt(n).
  constexpr double error_per_spread = 1.253 / 1.349;
  const auto count = static_cast<int>(samples.size());
  if (count >= effort.most_samples) return true;
  if (count >= fewest_samples && spent >= effort.limit) return true;
  if (count < effort.least_samples) return false;
  return error_per_spread * summarise(samples).spread / std::sqrt(count) <= effort.noise;
}

Timing measure(Device& device, const Work& work, const Effort& effort, const Agree& agree) {
  const auto agreed = [&](Duration time) { return std::max(agree(time), shortest_call); };
  const Work plain{.call = work.call, .cycle = work.cycle, .graph = false};
  const Duration guess = agreed(device.record(plain, 1)(false));

  const bool whole_cycles = work.graph && device.info.is_gpu;
  const std::int64_t calls = round_up(calls_in_batch(guess, effort), whole_cycles ? work.cycle : 1);
  const Replay replay = device.record(work, calls);
  const auto batch_of = [&](Duration call) { return call * static_cast<double>(calls); };

  Duration spent;
  Duration batch;
  for (int round = 0; round == 0 || (spent < effort.warm_up && round < most_warm_up_batches);
       ++round) {
    batch = batch_of(agreed(replay(false)));
    spent += batch;
  }
  const bool lead_in = batch < longest_lead_in;
  std::vector<Duration> samples;
  for (spent = {}; !is_settled(samples, spent, effort); spent += batch_of(samples.back())) {
    samples.push_back(agreed(replay(lead_in)));
  }
  return summarise(samples);
}

Duration expected_cost(Duration call, std::int64_t least_calls, const Effort& effort) {
  const Duration batch =
      call * static_cast<double>(std::max(calls_in_batch(call, effort), least_calls));
  const double samples =
      std::clamp<double>(effort.limit / batch, fewest_samples, 1.5 * effort.least_samples);
  const double lead_in = batch < longest_lead_in ? 2 : 1;
  return 2 * call + std::max(batch, effort.warm_up) + samples * lead_in * batch;
}

}  // namespace rackcast::bench
