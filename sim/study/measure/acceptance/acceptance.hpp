// The tests that a purchase must pass on delivery.
#pragma once

#include "comm/operation.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {

inline constexpr int acceptance_format = 1;

/// In GB/s, as nccl-tests defines bus bandwidth.
double bus_rate(Collective op, Bytes size, int gpus, Duration time);

/// Ten minutes, or the whole of a longer schedule or trace, so that its peak is in the test.
Duration load_test_length(const Workload& workload);
inline constexpr Duration least_load_test = seconds(600);

/// A rate that the delivered hardware must reach.
struct RateFloor {
  double least = 0;
  double predicted = 0;
  Standing standing = Standing::calibrated;
};

/// In TFLOPS. With a `side` it holds for that cube on every GPU, and without for the best shape.
struct GemmFloor : RateFloor {
  Precision dtype = Precision::bf16;
  std::optional<std::int64_t> side;
};

/// In GB/s of bus bandwidth.
struct BusFloor : RateFloor {
  int nodes = 0;
  int gpus = 0;
  Bytes size;
};

/// The floors are at sizes that rackcast-calibrate measures.
struct AcceptanceTests {
  std::string cluster;
  ScenarioSpec scenario;  ///< The whole purchase at the grown load. It must hold its SLO.
  std::vector<GemmFloor> gemm;
  std::vector<BusFloor> all_reduce;
  /// Where experts are exchanged: the all-to-all that an even dispatch is, among their GPUs.
  std::vector<BusFloor> exchange;
  int nodes_down = 0;
};

/// One for each feasible candidate that buys anything. A fleet's is of its largest group on added
/// GPUs.
std::vector<AcceptanceTests> acceptance_tests(const SizeResult& result);
/// The file of `size --acceptance`. Its scenarios name files as the result's do.
Value acceptance_document(const SizeResult& result);

}  // namespace rackcast
