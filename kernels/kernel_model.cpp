#include "kernels/kernel_model.hpp"

#include <atomic>
#include <cmath>
#include <deque>
#include <mutex>

#include "kernels/families/gemm.hpp"
#include "kernels/library.hpp"

namespace rackcast {

using kernels::Estimator;
using kernels::Op;

/// Loads each table when it is first asked for. Later calls take no lock.
class KernelModel::Estimators {
 public:
  Estimators(const Accelerator& gpu, std::string_view engine, const Value& fitted)
      : library_(gpu, fitted), engine_(kernels::key_name(engine)) {}

  const Accelerator& gpu() const { return library_.gpu(); }

  const Estimator& get(Op op, Precision dtype = Precision::bf16, Precision kv = Precision::bf16,
                       int variant = 0) {
    // The tables know 16-bit and 8-bit caches; a narrower one takes the 8-bit kernels.
    const bool narrow_kv = kv != Precision::bf16 && kv != Precision::fp16;
    std::atomic<const Estimator*>& slot =
        slots_[static_cast<std::size_t>(op)][static_cast<std::size_t>(dtype)][narrow_kv ? 1 : 0]
              [variant];
    if (const Estimator* known = slot.load(std::memory_order_acquire)) return *known;
    const std::scoped_lock lock(loading_);
    if (slot.load(std::memory_order_relaxed) == nullptr) {
      const Precision cache = narrow_kv ? Precision::fp8 : Precision::bf16;
      loaded_.push_back(library_.estimator({op, {}, engine_, dtype, cache, variant}));
      slot.store(&loaded_.back(), std::memory_order_release);
    }
    return *slot.load(std::memory_order_relaxed);
  }

 private:
  using Variants = std::array<std::atomic<const Estimator*>, kernels::most_variants>;

  kernels::Library library_;
  std::string engine_;
  std::mutex loading_;
  std::deque<Estimator> loaded_;
  std::array<std::array<std::array<Variants, 2>, precision_count>, kernels::op_count> slots_{};
};

namespace {

bool is_empty(const PrefillLoad& load) {
  return load.batch <= 0 || load.fresh <= 0 || (!load.causal && load.cached <= 0);
}

bool is_empty(const DecodeLoad& load) { return load.batch <= 0 || load.queries <= 0; }

/// An empty batch launches nothing.
template <typename Shape, typename Load>
Estimate attend(const Estimator& estimator, const Shape& shape, const Load& load) {
  if (is_empty(load)) return {};
  return estimator.served(kernels::AttentionCall<Shape, Load>{shape, load});
}

/// Every engine's sparse blocks were measured with projections of this type.
constexpr Precision sparse_projections = Precision::fp8_block;

}  // namespace

KernelModel::KernelModel(const Accelerator& gpu, std::string_view engine, const Value& fitted)
    : estimators_(std::make_shared<Estimators>(gpu, engine, fitted)) {}

const Accelerator& KernelModel::gpu() const { return estimators_->gpu(); }

Estimate KernelModel::gemm(const Gemm& gemm) const {
  if (gemm.m <= 0 || gemm.n <= 0 || gemm.k <= 0 || gemm.batch <= 0) return {};
  return estimators_->get(Op::gemm, gemm.weights).served(gemm);
}

GemmDiagnosis KernelModel::diagnose(const Gemm& gemm) const {
  const Estimator& estimator = estimators_->get(Op::gemm, gemm.weights);
  const kernels::GemmWork work(gemm);
  const kernels::GemmSchedules schedules(estimator.chip, estimator.parameters, gemm);
  const kernels::Tilings& ways = estimator.chip.tilings;
  const auto best = std::ranges::min_element(schedules.time) - schedules.time.begin();
  const double rows = std::round(1 / ways.per_block_row[best]);
  const double columns = std::round(1 / ways.per_block_column[best]);
  const double fill =
      std::floor(double{schedules.split[best]}) * schedules.blocks[best] / ways.slots[best];
  const double waves = std::ceil(fill);
  const double padded_flops = 2 * rows * columns * schedules.depth * schedules.blocks[best];
  const Bandwidth bandwidth = gpu().memory_bandwidth;

  GemmDiagnosis diagnosis;
  diagnosis.peak = gpu().peak(gemm.weights).value_or(gpu().peaks.bf16);
  diagnosis.math = Flops(work.flops) / diagnosis.peak;
  diagnosis.read = Bytes(work.input_bytes + work.weight_bytes) / bandwidth;
  diagnosis.write = Bytes(work.output_bytes) / bandwidth;
  diagnosis.compute_bound = diagnosis.math > diagnosis.read + diagnosis.write;
  diagnosis.intensity = work.flops / (work.input_bytes + work.weight_bytes + work.output_bytes);
  diagnosis.ridge = diagnosis.peak.value / bandwidth.value;
  diagnosis.tile = {static_cast<int>(rows), static_cast<int>(columns)};
  diagnosis.split_k = static_cast<int>(schedules.split[best]);
  diagnosis.waves = static_cast<int>(std::min(waves, 1e9));
  diagnosis.tile_waste = std::max(0.0, 1 - work.flops / padded_flops);
  diagnosis.wave_waste = 1 - fill / waves;
  diagnosis.sustained = sustained_rate(gemm);
  diagnosis.predicted = this->gemm(gemm);
  return diagnosis;
}

FlopRate KernelModel::sustained_rate(Gemm gemm) const {
  constexpr std::array<std::int64_t, 3> sides{8192, 10240, 12288};
  gemm.m = sides.front();
  gemm.batch = 1;
  // Averaging over n evens out the waves; past some k the operands outgrow L2 and the rate falls.
  FlopRate best;
  for (const std::int64_t k : sides) {
    Flops work;
    Duration time;
    for (const std::int64_t n : sides) {
      gemm.n = n;
      gemm.k = k;
      work += Flops(kernels::GemmWork(gemm).flops);
      time += this->gemm(gemm).time;
    }
    best = std::max(best, work / time);
  }
  return best;
}

Estimate KernelModel::prefill(const GqaShape& shape, const PrefillLoad& load) const {
  const int variant = kernels::variant_of(shape);
  return attend(estimators_->get(Op::attention_prefill, shape.compute, shape.kv, variant), shape,
                load);
}

Estimate KernelModel::decode(const GqaShape& shape, const DecodeLoad& load) const {
  // The decode tables all have 16-bit queries; the cache's type picks the kernel.
  GqaShape measured = shape;
  measured.compute = Precision::bf16;
  const int variant = kernels::variant_of(shape);
  return attend(estimators_->get(Op::attention_decode, measured.compute, shape.kv, variant),
                measured, load);
}

Estimate KernelModel::prefill(const LatentShape& shape, const PrefillLoad& load) const {
  return attend(estimators_->get(Op::mla_prefill, Precision::bf16, shape.kv), shape, load);
}

Estimate KernelModel::decode(const LatentShape& shape, const DecodeLoad& load) const {
  return attend(estimators_->get(Op::mla_decode, Precision::bf16, shape.kv), shape, load);
}

Estimate KernelModel::prefill(const SparseShape& shape, const PrefillLoad& load) const {
  return attend(estimators_->get(Op::sparse_block_prefill, sparse_projections, shape.latent.kv,
                                 kernels::variant_of(shape)),
                shape, load);
}

Estimate KernelModel::decode(const SparseShape& shape, const DecodeLoad& load) const {
  return attend(estimators_->get(Op::sparse_block_decode, sparse_projections, shape.latent.kv,
                                 kernels::variant_of(shape)),
                shape, load);
}

Estimate KernelModel::prefill(const DeltaShape& shape, const PrefillLoad& load) const {
  return attend(estimators_->get(Op::delta_prefill), shape, load);
}

Estimate KernelModel::decode(const DeltaShape& shape, const DecodeLoad& load) const {
  return attend(estimators_->get(Op::delta_decode), shape, load);
}

Estimate KernelModel::experts(const ExpertShape& shape, double tokens) const {
  if (tokens <= 0) return {};
  // The tables' "balanced" rows leave half of DeepSeek's experts idle, so every routing is priced
  // by the skewed rows' kernels, at its own load.
  return estimators_->get(Op::moe, shape.weights).served(kernels::ExpertCall(shape, tokens));
}

Estimate KernelModel::elementwise(Bytes traffic) const {
  const Estimator& estimator = estimators_->get(Op::memory_copy);
  // A line in the bytes holds at any size.
  return {estimator.served(traffic).time, estimator.standing};
}

}  // namespace rackcast
