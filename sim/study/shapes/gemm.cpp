#include "sim/study/shapes/gemm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "kernels/tables/library.hpp"
#include "sim/plan/plan.hpp"
#include "sim/study/profile.hpp"

namespace rackcast {
namespace {

std::vector<GemmCurves::Point> throughput_along(const KernelModel& kernels, Gemm gemm,
                                                std::int64_t Gemm::*side) {
  constexpr std::int64_t points = 384;
  constexpr std::int64_t least_reach = 8192;
  constexpr std::int64_t vector_width = 16;
  const std::int64_t reach = std::max(least_reach, gemm.*side * 5 / 4);
  const std::int64_t step = round_up(ceil_div(reach, points), vector_width);
  std::vector<GemmCurves::Point> curve;
  for (gemm.*side = step; gemm.*side <= reach; gemm.*side += step)
    curve.push_back({gemm.*side, achieved_rate(gemm, kernels.gemm(gemm).time)});
  return curve;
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

Gemm read_gemm(const GemmQuestion& question) {
  constexpr std::int64_t most = std::int64_t{1} << 30;
  const std::vector<Value> sides = items_between(question.sizes, ",xX");
  if (sides.size() != 3) question.sizes.fail("give three sizes M,N,K, as in 8192,4096,512");
  return {sides[0].as_integer(1, most), sides[1].as_integer(1, most), sides[2].as_integer(1, most),
          precision_or_bf16(question.precision), precision_or_bf16(question.output_precision)};
}

KernelModel load_kernels(const GemmQuestion& question) {
  if (question.gpu.is_null() && question.cluster.is_null())
    throw InputError("name a GPU, as in --gpu h200");
  const Accelerator gpu =
      question.gpu.is_null() ? load_cluster(question.cluster).gpu : load_accelerator(question.gpu);
  const Value profile =
      question.profile.is_null() ? Value() : load_profile(question.profile.as_text());
  if (!profile.is_null() && !kernels::has_tables_for(gpu, profile.or_null("kernels")))
    question.profile.fail("holds no kernel measurements of " + gpu.name);
  return {gpu, load_engine(question.engine, gpu).kernels, profile.or_null("kernels")};
}

}  // namespace

FlopRate achieved_rate(const Gemm& gemm, Duration time) {
  return Flops(2.0 * gemm.m * gemm.n * gemm.k * gemm.batch) / time;
}

std::vector<Value> items_between(const Value& given, std::string_view separators) {
  if (given.is_list()) return given.items();
  std::string text = given.as_text();
  for (const char separator : separators) std::ranges::replace(text, separator, ',');
  std::vector<Value> items;
  for (const std::string_view part : split(text, ','))
    items.emplace_back(trim(part)).set_place(given.place());
  return items;
}

Precision precision_or_bf16(const Value& name) {
  return name.is_null() ? Precision::bf16 : read_precision(name);
}

DiagnosedGemm diagnose_product(const KernelModel& kernels, const Gemm& gemm) {
  return {gemm, kernels.diagnose(gemm), compute_bound_rows(kernels, gemm)};
}

GemmCurves gemm_curves(const KernelModel& kernels, const Gemm& gemm, std::string layer) {
  return {diagnose_product(kernels, gemm), throughput_along(kernels, gemm, &Gemm::k),
          throughput_along(kernels, gemm, &Gemm::n), std::move(layer)};
}

GemmStudy study_gemm(const GemmQuestion& question) {
  const Gemm gemm = read_gemm(question);
  const KernelModel kernels = load_kernels(question);
  if (!kernels.gpu().peak(gemm.weights)) {
    throw Infeasible(fmt::format("{} has no {} arithmetic; choose another precision, such as bf16",
                                 kernels.gpu().name, name_of(gemm.weights)));
  }
  return {kernels.gpu().name, diagnose_product(kernels, gemm),
          question.curves ? std::optional(gemm_curves(kernels, gemm)) : std::nullopt};
}

}  // namespace rackcast
