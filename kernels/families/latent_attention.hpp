// Latent attention's two forms, and the projections that whole-block tables time around it.
#pragma once

#include "kernels/families/attention.hpp"

namespace rackcast::kernels {

/// Every head has keys and values of its own, as in prefill.
Heads expanded_heads(const LatentShape& shape);
/// All heads share the latent as their one key and value, as in decode.
Heads absorbed_heads(const LatentShape& shape);

/// Adds a block's projections, norms and rotations to what a table row measures. `index_weights`
/// counts an indexer's projections.
Timing within_block(const Chip& chip, const Parameters& p, Timing core, const LatentShape& shape,
                    const Block& block, double tokens, double index_weights = 0);

/// `kernel` less the parameters that a block's other kernels would hide, plus those of the block.
std::vector<FreeParameter> block_parameters(std::vector<FreeParameter> kernel);
/// What the hidden parameters are in the tables that time the kernel alone.
Parameters parameters_hidden_by_block();

}  // namespace rackcast::kernels
