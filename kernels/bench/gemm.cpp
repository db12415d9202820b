// Scale layouts follow "Narrow Precision Data Types Usage" in the cuBLAS manual.
#include "kernels/bench/gemm.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace rackcast::bench {
namespace {

/// In the order of `GemmType`. Narrow types need rows of whole 16-byte vectors; NVFP4 here takes
/// whole scale tiles along k. The manual asks block-scaled FP8 for m in fours; Transformer Engine
/// reports that eights are needed.
constexpr std::array<GemmTraits, 6> gemm_traits{
    {{"bf16", Number::bf16, Number::bf16},
     {"fp8", Number::e4m3, Number::bf16, 1, 16, 16},
     {"fp8_block", Number::e4m3, Number::bf16, 8, 16, 128, false},
     {"int8", Number::int8, Number::int32, 1, 16, 16},
     {"nvfp4", Number::e2m1, Number::bf16, 1, 32, 64, false},
     {"fp32", Number::fp32, Number::fp32}}};

constexpr std::int64_t fp8_block_side = 128;
constexpr std::int64_t fp4_block = 16;
constexpr std::int64_t fp4_tile_blocks = 4;
constexpr auto fp4_tile_rows = static_cast<std::int64_t>(scale_tile_rows);

Operand matrix(Number number, std::int64_t count, const Pattern& pattern) {
  return {round_up(bytes_of(number, count), buffer_alignment), pattern};
}

/// The scales of one side of the product, which has `rows` rows of `k` values.
struct Scales {
  GemmType type;
  std::int64_t rows;
  std::int64_t k;
  bool weights;

  Number number() const { return type == GemmType::nvfp4 ? Number::e4m3 : Number::fp32; }
  std::int64_t blocks() const {
    return ceil_div(k, type == GemmType::nvfp4 ? fp4_block : fp8_block_side);
  }
  std::int64_t stride() const { return round_up<std::int64_t>(blocks(), 4); }

  std::int64_t count() const {
    if (type == GemmType::nvfp4) return round_up(rows, fp4_tile_rows) * stride();
    if (type != GemmType::fp8_block) return type == GemmType::fp8 ? 1 : 0;
    return weights ? ceil_div(rows, fp8_block_side) * stride() : rows * blocks();
  }

  std::int64_t index(std::int64_t row, std::int64_t column) const {
    if (type == GemmType::fp8) return 0;
    if (type == GemmType::fp8_block) {
      const std::int64_t block = column / fp8_block_side;
      return weights ? row / fp8_block_side * stride() + block : block * rows + row;
    }
    const std::int64_t block = column / fp4_block;
    const std::int64_t inner = block % fp4_tile_blocks;
    const std::int64_t outer = row % fp4_tile_rows;
    const std::int64_t tile = (row / fp4_tile_rows * stride() + block - inner) * fp4_tile_rows;
    return tile + outer % 32 * 16 + outer / 32 * 4 + inner;
  }

  Operand operand() const {
    Pattern pattern = random_scales(number(), weights ? 3 : 4);
    if (type == GemmType::nvfp4) {
      pattern.rows = rows;
      pattern.tiles_across = stride() / fp4_tile_blocks;
    }
    return matrix(number(), count(), pattern);
  }
};

std::int64_t elements_in(const Operand& operand, Number number) {
  return operand.bytes * 8 / bits_of(number);
}

}  // namespace

const GemmTraits& traits_of(GemmType type) { return gemm_traits.at(static_cast<int>(type)); }

GemmShape padded(GemmShape shape) {
  const GemmTraits& traits = traits_of(shape.type);
  shape.m = round_up(shape.m, traits.m_unit);
  shape.n = round_up(shape.n, traits.n_unit);
  shape.k = round_up(shape.k, traits.k_unit);
  return shape;
}

double flops_of(const GemmShape& shape) {
  return 2 * static_cast<double>(shape.batch * shape.m) * static_cast<double>(shape.n * shape.k);
}

GemmOperands operands_of(const GemmShape& shape) {
  const GemmTraits& traits = traits_of(shape.type);
  const auto [type, m, n, k, batch] = shape;
  return {.weights = matrix(traits.input, batch * n * k, random_values(traits.input, 1)),
          .weight_scales = Scales{type, n, k, true}.operand(),
          .input = matrix(traits.input, batch * m * k, random_values(traits.input, 2)),
          .input_scales = Scales{type, m, k, false}.operand(),
          .output = matrix(traits.output, batch * m * n, poison)};
}

ExactSum reference_output(const GemmShape& shape, std::int64_t copy, std::int64_t index) {
  const Number number = traits_of(shape.type).input;
  const GemmOperands operands = operands_of(shape);
  const Scales weight_scales{shape.type, shape.n, shape.k, true};
  const Scales input_scales{shape.type, shape.m, shape.k, false};
  const Number scale = weight_scales.number();
  const std::int64_t token = index / shape.n;
  const std::int64_t column = index % shape.n;
  const std::int64_t first_weight =
      copy * elements_in(operands.weights, number) + (token / shape.m * shape.n + column) * shape.k;
  const std::int64_t first_scale = copy * elements_in(operands.weight_scales, scale);

  ExactSum sum;
  for (std::int64_t start = 0; start < shape.k; start += fp4_block) {
    double factor = 1;
    if (weight_scales.count() > 0) {
      factor = value_at(operands.weight_scales.pattern, scale,
                        first_scale + weight_scales.index(column, start)) *
               value_at(operands.input_scales.pattern, scale, input_scales.index(token, start));
    }
    for (std::int64_t i = start; i < std::min(start + fp4_block, shape.k); ++i) {
      sum.add(factor * value_at(operands.weights.pattern, number, first_weight + i) *
              value_at(operands.input.pattern, number, token * shape.k + i));
    }
  }
  return sum;
}

double tolerance_of(const GemmShape& shape) {
  // Split-K kernels may add their partial sums in bf16.
  constexpr double bf16_rounding = 0.03;
  // Fast FP8 accumulation keeps about 14 bits, so its error grows with the length of the sum.
  constexpr double fast_accumulation_per_term = 1.0 / (1 << 18);
  if (shape.type == GemmType::int8) return 0;
  if (shape.type == GemmType::fp32) return 1e-3;
  const double drift = shape.type == GemmType::fp8 ? fast_accumulation_per_term : 0;
  return bf16_rounding + drift * static_cast<double>(shape.k);
}

}  // namespace rackcast::bench
