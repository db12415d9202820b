// The params.json of Mistral's and Meta's own checkpoints.
#pragma once

#include "base/value.hpp"

namespace rackcast {

bool is_params_file(const Value& document);
/// The Hugging Face config of the same model. Values keep their places.
Value config_of_params(const Value& params);

}  // namespace rackcast
