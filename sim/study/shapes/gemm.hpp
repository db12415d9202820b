// One matrix product's diagnosis, and its throughput as a size varies.
#pragma once

#include "kernels/kernel_model.hpp"
#include "sim/study/shapes.hpp"

namespace rackcast {

FlopRate achieved_rate(const Gemm& gemm, Duration time);
inline double in_tflops(FlopRate rate) { return rate.value / 1e12; }

struct DiagnosedGemm : Gemm, GemmDiagnosis {
  /// The fewest rows at which the roofline is compute-bound; nothing where no count is.
  std::optional<double> compute_bound_from_m;

  FlopRate achieved() const { return achieved_rate(*this, predicted.time); }
  std::string_view bound() const { return compute_bound ? "compute" : "memory"; }
};

/// Against K and against N with the other sizes held, densely enough to show tile steps.
struct GemmCurves {
  struct Point {
    std::int64_t size = 0;
    FlopRate rate;
  };
  DiagnosedGemm gemm;
  std::vector<Point> k;
  std::vector<Point> n;
  std::string layer;  ///< Empty for a product on its own.
};

struct GemmStudy {
  std::string gpu;
  DiagnosedGemm gemm;
  std::optional<GemmCurves> curves;
};

/// A list's items, or the parts of a text such as "1,64", each with the text's place.
std::vector<Value> items_between(const Value& given, std::string_view separators);
/// bf16 for null.
Precision precision_or_bf16(const Value& name);
DiagnosedGemm diagnose_product(const KernelModel& kernels, const Gemm& gemm);
GemmCurves gemm_curves(const KernelModel& kernels, const Gemm& gemm, std::string layer = {});
GemmStudy study_gemm(const GemmQuestion& question);

}  // namespace rackcast
