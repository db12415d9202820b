// The keys of a model's map that describe its layers, in both directions.
#pragma once

#include <vector>

#include "sim/model/model.hpp"

namespace rackcast {

/// The schemas of those keys, by key.
Value layer_key_schemas();

/// Refuses a key of the user's that no layer reads, such as `kv_heads` under latent attention.
std::vector<Layer> read_layers(const Value& model, int hidden);
/// Adds the fewest keys from which `read_layers` makes these layers.
void describe_layers(std::vector<Layer> layers, Value& model);

}  // namespace rackcast
