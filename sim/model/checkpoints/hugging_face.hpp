// A Hugging Face config.json, translated into a model's map or refused by the feature it needs.
#pragma once

#include <string>

#include "base/value.hpp"

namespace rackcast {

/// The config.json in a folder or beside an hf_quant_config.json; any other path as it is.
std::string config_path(const std::string& given);
bool is_hugging_face_config(const Value& document);

/// `quant_file` is the content of an hf_quant_config.json, or null.
Value translate_config(const Value& config, const Value* quant_file);
/// Also reads the hf_quant_config.json beside `path`, and names the model after the file.
Value translate_config_file(const Value& config, const std::string& path);

}  // namespace rackcast
