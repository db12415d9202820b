#include "sim/study/shapes/gemm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/shapes.hpp"

namespace rackcast {
namespace {

constexpr std::int64_t most_gemm_side = std::int64_t{1} << 30;

double in_tflops(FlopRate rate) { return rate.value / 1e12; }

Value throughput_along(const KernelModel& kernels, Gemm gemm, std::int64_t Gemm::*side) {
  constexpr std::int64_t points = 384;
  constexpr std::int64_t least_reach = 8192;
  constexpr std::int64_t vector_width = 16;
  const std::int64_t reach = std::max(least_reach, gemm.*side * 5 / 4);
  const std::int64_t step = round_up(ceil_div(reach, points), vector_width);
  Value curve = Value::list();
  for (gemm.*side = step; gemm.*side <= reach; gemm.*side += step) {
    const FlopRate rate = achieved_rate(gemm, kernels.gemm(gemm).time);
    curve.push(Value::map({{"size", gemm.*side}, {"tflops", in_tflops(rate)}}));
  }
  return curve;
}

}  // namespace

FlopRate achieved_rate(const Gemm& gemm, Duration time) {
  return Flops(2.0 * gemm.m * gemm.n * gemm.k * gemm.batch) / time;
}

Value gemm_fields(const Gemm& gemm, const GemmDiagnosis& diagnosis) {
  const FlopRate achieved = achieved_rate(gemm, diagnosis.predicted.time);
  return Value::map({{"m", gemm.m},
                     {"n", gemm.n},
                     {"k", gemm.k},
                     {"batch", gemm.batch},
                     {"precision", name_of(gemm.weights)},
                     {"output_precision", name_of(gemm.output)},
                     {"roofline", Value::map({{"math_us", in_us(diagnosis.math)},
                                              {"read_us", in_us(diagnosis.read)},
                                              {"write_us", in_us(diagnosis.write)}})},
                     {"bound", diagnosis.compute_bound ? "compute" : "memory"},
                     {"predicted_us", in_us(diagnosis.predicted.time)},
                     {"standing", name_of(diagnosis.predicted.standing)},
                     {"intensity", diagnosis.intensity},
                     {"ridge", diagnosis.ridge},
                     {"tile", fmt::format("{}x{}", diagnosis.tile.rows, diagnosis.tile.columns)},
                     {"split_k", diagnosis.split_k},
                     {"waves", diagnosis.waves},
                     {"tile_waste", diagnosis.tile_waste},
                     {"wave_waste", diagnosis.wave_waste},
                     {"tflops", in_tflops(achieved)},
                     {"sustained_tflops", in_tflops(diagnosis.sustained)},
                     {"peak_tflops", in_tflops(diagnosis.peak)},
                     {"share_of_sustained", achieved / diagnosis.sustained},
                     {"share_of_peak", achieved / diagnosis.peak}});
}

Value gemm_curves(const KernelModel& kernels, const Gemm& gemm) {
  return Value::map({{"gemm", gemm_fields(gemm, kernels.diagnose(gemm))},
                     {"k", throughput_along(kernels, gemm, &Gemm::k)},
                     {"n", throughput_along(kernels, gemm, &Gemm::n)}});
}

std::optional<double> compute_bound_rows(const KernelModel& kernels, Gemm gemm) {
  // The roofline's memory time less its math time is linear in the rows.
  const auto excess = [&](std::int64_t rows) {
    gemm.m = rows;
    const GemmDiagnosis diagnosis = kernels.diagnose(gemm);
    return diagnosis.read + diagnosis.write - diagnosis.math;
  };
  const Duration at_one = excess(1);
  const Duration fall = at_one - excess(2);
  if (fall <= Duration()) return std::nullopt;
  return std::max(1.0, std::floor(at_one / fall) + 2);
}

Gemm read_gemm(const Value& sizes, const Value& precision, const Value& output_precision) {
  std::vector<Value> sides;
  if (sizes.is_list()) {
    sides = sizes.items();
  } else {
    const std::string text = replace_all(lower_case(sizes.as_text()), "x", ",");
    for (const std::string_view part : split(text, ','))
      sides.emplace_back(trim(part)).set_place(sizes.place());
  }
  if (sides.size() != 3) sizes.fail("give three sizes M,N,K, as in 8192,4096,512");
  return {
      .m = sides[0].as_integer(1, most_gemm_side),
      .n = sides[1].as_integer(1, most_gemm_side),
      .k = sides[2].as_integer(1, most_gemm_side),
      .weights = precision.is_null() ? Precision::bf16 : read_precision(precision),
      .output = output_precision.is_null() ? Precision::bf16 : read_precision(output_precision)};
}

KernelModel load_kernels(const Accelerator& gpu, const Value& engine, const Value& profile) {
  const Value* fitted = profile.find("kernels");
  return {gpu, load_engine(engine, gpu).kernels, fitted != nullptr ? *fitted : Value()};
}

Value diagnose_gemm(const KernelModel& kernels, const Gemm& gemm, bool curves) {
  if (!kernels.gpu().peak(gemm.weights)) {
    throw Infeasible(fmt::format("{} has no {} arithmetic; choose another precision, such as bf16",
                                 kernels.gpu().name, name_of(gemm.weights)));
  }
  Value fields = Value::map({{"format", shapes_format},
                             {"rackcast", rackcast_version()},
                             {"kind", "gemm"},
                             {"gpu", kernels.gpu().name}});
  fields.merge(gemm_fields(gemm, kernels.diagnose(gemm)));
  fields.set("compute_bound_from_m", compute_bound_rows(kernels, gemm));
  return curves ? fields.set("curves", gemm_curves(kernels, gemm)) : fields;
}

}  // namespace rackcast
