// How a matrix product is cut into tiles and waves.
#pragma once

#include "kernels/physics.hpp"
#include "kernels/shapes.hpp"

namespace rackcast::kernels {

/// A product's work and its least traffic, with the input already in its compute format.
struct GemmWork {
  explicit GemmWork(const Gemm& gemm);

  double flops;
  double input_bytes;
  double weight_bytes;
  double output_bytes;
};

/// How each of a chip's tilings would run a product. A library's heuristic seeks the fastest.
struct GemmSchedules {
  GemmSchedules(const Chip& chip, const Parameters& p, const Gemm& gemm);

  float depth;  ///< k, padded to whole pipeline stages.
  Tilings::Each blocks;
  Tilings::Each split;  ///< Parts into which each block's k is cut.
  Tilings::Each time;
};

/// Whether a kernel has to convert the input before the product.
bool quantises(const Gemm& gemm);

}  // namespace rackcast::kernels
