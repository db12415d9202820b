// The table of kernel families. A new one is a header and a source in families/, and a row here.
#pragma once

#include <array>

#include "kernels/families/attention/block_sparse.hpp"
#include "kernels/families/attention/compressed.hpp"
#include "kernels/families/attention/encoder.hpp"
#include "kernels/families/attention/gqa.hpp"
#include "kernels/families/attention/latent.hpp"
#include "kernels/families/attention/sparse.hpp"
#include "kernels/families/delta.hpp"
#include "kernels/families/elementwise.hpp"
#include "kernels/families/experts.hpp"
#include "kernels/families/gemm.hpp"
#include "kernels/families/hyper_connection.hpp"
#include "kernels/families/kda.hpp"
#include "kernels/families/mamba2.hpp"

namespace rackcast {

/// A profile lists its tables in this order.
inline constexpr std::array kernel_families{
    gemm_ops,   gqa_ops,         latent_ops,          sparse_ops,     delta_ops,
    expert_ops, elementwise_ops, encoder_ops,         compressed_ops, block_sparse_ops,
    kda_ops,    mamba2_ops,      hyper_connection_ops};

}  // namespace rackcast
