// The table of kernel families. A new one is a header and a source in families/, and a row here.
#pragma once

#include <array>

#include "kernels/families/delta.hpp"
#include "kernels/families/elementwise.hpp"
#include "kernels/families/experts.hpp"
#include "kernels/families/gemm.hpp"
#include "kernels/families/gqa.hpp"
#include "kernels/families/latent.hpp"
#include "kernels/families/sparse.hpp"

namespace rackcast {

/// A profile lists its tables in this order.
inline constexpr std::array kernel_families{gemm_ops,  gqa_ops,    latent_ops,     sparse_ops,
                                            delta_ops, expert_ops, elementwise_ops};

}  // namespace rackcast
