// One matrix product's diagnosis as fields, and its throughput as a size varies.
#pragma once

#include "kernels/kernel_model.hpp"

namespace rackcast {

FlopRate achieved_rate(const Gemm& gemm, Duration time);

Value gemm_fields(const Gemm& gemm, const GemmDiagnosis& diagnosis);

/// TFLOPS against K and against N with the other sizes held, densely enough to show tile steps.
Value gemm_curves(const KernelModel& kernels, const Gemm& gemm);

/// The fewest rows at which the roofline is compute-bound; nothing where no count is.
std::optional<double> compute_bound_rows(const KernelModel& kernels, Gemm gemm);

}  // namespace rackcast
