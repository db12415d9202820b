// Time of each kernel on one accelerator under one engine: a physical model times a correction.
#pragma once

#include <memory>
#include <string_view>

#include "kernels/families.hpp"
#include "topologies/accelerator.hpp"

namespace rackcast {

namespace kernels {
struct Estimator;
}

/// Cheap to copy and safe to share between threads. Times are those inside a CUDA graph, and a call
/// with no work takes none. Each call is defined in its family's file.
class KernelModel {
 public:
  /// An `engine` that was not measured takes the nearest measured tables. `fitted` is the `kernels`
  /// section of a user's profile, or null for the shipped profiles alone.
  KernelModel(const Accelerator& gpu, std::string_view engine, const Value& fitted = {});

  const Accelerator& gpu() const;

  Estimate gemm(const Gemm& gemm) const;
  GemmDiagnosis diagnose(const Gemm& gemm) const;
  /// For any shape whose family's header declares `prefill_time` and `decode_time`.
  Estimate prefill(const auto& shape, const PrefillLoad& load) const {
    return load.empty() ? Estimate() : prefill_time(*this, shape, load);
  }
  Estimate decode(const auto& shape, const DecodeLoad& load) const {
    return load.empty() ? Estimate() : decode_time(*this, shape, load);
  }
  /// On the busiest GPU, when `tokens` enter the whole group. No router, shared experts or
  /// exchange.
  Estimate experts(const ExpertShape& shape, double tokens) const;
  /// One launch that reads and writes `traffic` in all.
  Estimate elementwise(Bytes traffic) const;

  /// For the families: the nearest table, loaded when first asked for. Later calls take no lock.
  const kernels::Estimator& estimator(const kernels::Op& op, Precision dtype = Precision::bf16,
                                      Precision kv = Precision::bf16, int variant = 0) const;

 private:
  struct Tables;

  std::shared_ptr<Tables> tables_;
};

}  // namespace rackcast
