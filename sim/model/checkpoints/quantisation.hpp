// A checkpoint's mix of precisions, from the quantisation settings that its tools leave behind.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/model/model.hpp"

namespace rackcast {

/// `config` holds `dtype` and any `quantization_config`; `quant_file` is an hf_quant_config.json's
/// content, or null. What had to be approximated is added to `notes`.
Precisions checkpoint_precisions(const Value& config, const Value* quant_file,
                                 std::span<const Layer> layers, std::vector<std::string>& notes);

}  // namespace rackcast
