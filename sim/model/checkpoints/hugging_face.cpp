#include "sim/model/checkpoints/hugging_face.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/model/layers.hpp"
#include "sim/model/mixers/keys.hpp"

namespace rackcast {
namespace {

constexpr std::string_view config_name = "config.json";
constexpr std::string_view params_name = "params.json";
constexpr std::string_view quant_config_name = "hf_quant_config.json";

std::string with_ending(const std::string& path, std::string_view old, std::string_view ending) {
  return path.substr(0, path.size() - old.size()).append(ending);
}

/// YaRN stretches the context beyond what `max_position_embeddings` says in some configs.
void translate_context(const Value& text, Value& map) {
  copy_optional(text, {"max_position_embeddings"}, map, "max_context");
  const Value* rope = find_any(text, {"rope_scaling", "rope_parameters"});
  if (rope == nullptr || map.find("max_context") == nullptr) return;
  const Value* type = find_any(*rope, {"rope_type", "type"});
  const Value* original = rope->find("original_max_position_embeddings");
  if (type == nullptr || type->as_text() != "yarn" || original == nullptr) return;
  const double stretched =
      original->as_number(0, most_context) * rope->at("factor").as_number(0, 1e6);
  if (stretched <= map.at("max_context").as_number()) return;
  map.set("max_context", static_cast<std::int64_t>(std::min<double>(stretched, most_context)));
}

std::string name_from_path(const std::string& path) {
  const std::filesystem::path file = std::filesystem::absolute(path).lexically_normal();
  if (file.filename() == config_name || file.filename() == params_name)
    return file.parent_path().filename().string();
  const std::string stem = file.stem().string();
  return stem.ends_with("_config") ? with_ending(stem, "_config", "") : stem;
}

void translate_residual(const Value& text, Value& map, std::vector<std::string>& notes) {
  Value keys = Value::map();
  if (count_or(text, {"hc_mult"}, 0) > 0) keys.set("streams", text.at("hc_mult"));
  copy_optional(text, {"attn_res_block_size"}, keys, "saved_every");
  copy_optional(text, {"hidden_size_per_layer_input"}, keys, "layer_embedding");
  if (const Value* layers = text.find("engram_layer_ids");
      layers != nullptr && !layers->items().empty()) {
    // Each head looks up one row for each length of n-gram from 2.
    const double row = text.at("engram_head_dim").as_number(1, most_width);
    keys.set("lookup_layers", *layers)
        .set("lookup_values", row * text.at("engram_n_heads").as_number() *
                                  (text.at("engram_max_ngram_size").as_number() - 1));
    double rows = 0;
    for (const Value& table : text.at("engram_num_embeddings").items()) rows += table.as_number(0);
    notes.push_back(fmt::format(
        "its n-gram tables need {:.0f} GB of host memory for each replica, which is not checked",
        rows * row / 1e9));
  }
  if (const Residual residual = residual_settings().read(keys); residual != Residual())
    map.set("residual", residual_settings().describe(residual));
}

bool is_eagle3_head(const Value& config) {
  const Value* name = config.find_path("architectures.0");
  return config.find("draft_vocab_size") != nullptr ||
         (name != nullptr && lower_case(name->as_text()).find("eagle3") != std::string::npos);
}

}  // namespace

void copy_optional(const Value& text, ConfigKeys names, Value& map, std::string_view key) {
  if (const Value* value = find_any(text, names)) map.set(key, *value);
}

void copy_required(const Value& text, ConfigKeys names, Value& map, std::string_view key) {
  const Value* value = find_any(text, names);
  map.set(key, value != nullptr ? *value : text.at(*names.begin()));
}

int count_or(const Value& text, ConfigKeys names, int fallback) {
  const Value* value = find_any(text, names);
  return value != nullptr ? value->as_int(0, most_width) : fallback;
}

const Value* find_any(const Value& map, ConfigKeys keys) {
  for (const std::string_view key : keys) {
    if (const Value* value = map.find(key)) return value;
  }
  return nullptr;
}

std::string config_path(const std::string& given) {
  if (const std::filesystem::path folder = given; is_folder(given)) {
    const bool only_params = !is_file(folder / config_name) && is_file(folder / params_name);
    return (folder / (only_params ? params_name : config_name)).string();
  }
  if (!given.ends_with(quant_config_name)) return given;
  std::string beside = with_ending(given, quant_config_name, config_name);
  if (!is_file(beside)) {
    throw InputError({given, 0, ""},
                     "holds only precisions; put the model's config.json beside it");
  }
  return beside;
}

bool is_hugging_face_config(const Value& document) {
  return find_any(document, {"model_type", "architectures", "text_config"}) != nullptr;
}

Value translate_config(const Value& config, const Value* quant_file) {
  const Value text = language_config(config);
  Value map = Value::map();
  map.set_place(text.place());
  copy_required(text, {"hidden_size"}, map, "hidden");
  copy_required(text, {"vocab_size"}, map, "vocabulary");
  map.set("layers", depth_of(text));
  copy_optional(text, {"tie_word_embeddings"}, map, "tied_embeddings");
  copy_optional(text, {"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules"}, map,
                "mtp_layers");
  translate_context(text, map);
  if (is_eagle3_head(config)) {
    copy_optional(config, {"draft_vocab_size"}, map, "vocabulary");
    map.set("draft_head", true);
  }

  // The layers are checked one by one and then folded, so that overrides meet the compact form.
  Value spelled_out = map;
  spelled_out.set("pattern", translate_layers(text));
  const auto layers = read_layers(spelled_out, map.at("hidden").as_int(1, most_width));
  describe_layers(layers, map);

  std::vector<std::string> notes;
  translate_residual(text, map, notes);
  translate_tower(config, text, map, notes);
  if (config.find("audio_config") != nullptr) notes.emplace_back("the audio tower is not run");
  const Precisions mix = checkpoint_precisions(text, quant_file, layers, notes);
  map.set("checkpoints", Value::list({describe(mix)}));
  return map.set("notes", Value::list({notes.begin(), notes.end()}));
}

Value translate_config_file(const Value& config, const std::string& path) {
  std::optional<Value> quant_file;
  if (path.ends_with(config_name)) {
    const std::string beside = with_ending(path, config_name, quant_config_name);
    if (is_file(beside)) quant_file = load_document(beside);
  }
  return translate_config(config, quant_file ? &*quant_file : nullptr)
      .set("name", name_from_path(path));
}

}  // namespace rackcast
