// The weight matrices of feed-forward blocks and of the head, sharded.
#pragma once

#include <vector>

#include "sim/model/model.hpp"

namespace rackcast {

/// The dense block or the shared experts, split `tp` ways. Any router and any projections around
/// latent experts are whole.
std::vector<Matrix> dense_matrices(const FeedForward& ffn, int hidden, const Precisions& precisions,
                                   int tp);
/// One routed expert, split `tp` ways.
std::vector<Matrix> expert_matrices(const FeedForward& ffn, int hidden,
                                    const Precisions& precisions, int tp);
Matrix head_matrix(const Model& model, const Precisions& precisions, int tp);
/// Those with which a draft head reads the model that it drafts for; none for any other model.
std::vector<Matrix> joining_matrices(const Model& model, int tp);

/// The values in a layer's matrices that one token passes through.
double active_weights(const Layer& layer, int hidden);

}  // namespace rackcast
