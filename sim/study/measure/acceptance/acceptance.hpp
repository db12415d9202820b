// The tests that a purchase must pass on delivery, and their check against its measurements.
#pragma once

#include "sim/study/measure/measurement_files.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {

inline constexpr int acceptance_format = 1;

/// In GB/s, as nccl-tests defines bus bandwidth.
double all_reduce_bus_rate(Bytes size, int gpus, Duration time);

/// Ten minutes, or the whole of a longer schedule or trace, so that its peak is in the test.
Duration load_test_length(const Workload& workload);
inline constexpr Duration least_load_test = seconds(600);

/// For each feasible candidate of a `size` result: floors on GEMM rate and all-reduce bandwidth,
/// at sizes that rackcast-calibrate measures, and the scenario whose SLO the purchase must hold.
/// That names files as the result does.
Value acceptance_tests(const Value& size_result);

/// `candidate` names one in `tests`, or is null for the one with the measured GPU, else the winner.
/// Gives `candidate`, `accepted`, and `tests`: rows whose `result` is pass, FAIL or not measured.
Value check_acceptance(const Value& tests, const Value& candidate, const Measurements& measurements,
                       const MeasurementOptions& options);

}  // namespace rackcast
