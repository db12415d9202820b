#include "sim/model/model.hpp"

#include <algorithm>
#include <array>

#include "base/document.hpp"
#include "sim/model/checkpoints/hugging_face.hpp"
#include "sim/model/checkpoints/params_file.hpp"
#include "sim/model/layers.hpp"
#include "sim/model/precisions.hpp"

namespace rackcast {
namespace {

constexpr int most_vocabulary = 1 << 24;
constexpr std::int64_t default_max_context = 131072;

/// Hugging Face's names for our keys, since people who know one model's config reach for them.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> model_key_aliases{{
    {"num_hidden_layers", "layers"},
    {"hidden_size", "hidden"},
    {"vocab_size", "vocabulary"},
    {"max_position_embeddings", "max_context"},
    {"tie_word_embeddings", "tied_embeddings"},
    {"num_attention_heads", "heads"},
    {"num_key_value_heads", "kv_heads"},
    {"sliding_window", "window"},
    {"intermediate_size", "ffn_hidden"},
    {"num_experts", "experts"},
    {"moe_intermediate_size", "expert_hidden"},
    {"num_experts_per_tok", "top_k"},
}};

void rename_aliases(Value& map) {
  for (const auto& [alias, key] : model_key_aliases) {
    if (const Value* value = map.find(alias)) map.set(key, *value);
    map.erase(alias);
  }
}

Model read_model(Value map) {
  rename_aliases(map);
  map.allow_keys(model_keys());
  Model model{.name = "custom",
              .hidden = map.at("hidden").as_int(1, most_width),
              .vocabulary = map.at("vocabulary").as_int(1, most_vocabulary),
              .max_context = default_max_context};
  if (const Value* name = map.find("name")) model.name = name->as_text();
  if (const Value* tied = map.find("tied_embeddings")) model.tied_embeddings = tied->as_bool();
  if (const Value* most = map.find("max_context"))
    model.max_context = most->as_int(2, most_context);
  if (const Value* mtp = map.find("mtp_layers")) model.mtp_layers = mtp->as_int(0, most_layers);
  if (const Value* encoder = map.find("encoder_parameters"))
    model.encoder_parameters = encoder->as_number(0, 1e12);
  model.layers = read_layers(map, model.hidden);
  if (const Value* mixes = map.find("checkpoints")) {
    for (const Value& mix : mixes->items()) model.checkpoints.push_back(read_checkpoint(mix));
  }
  if (model.checkpoints.empty()) model.checkpoints.emplace_back();
  if (const Value* notes = map.find("notes")) {
    for (const Value& note : notes->items()) model.notes.push_back(note.as_text());
  }
  return model;
}

/// A config.json describes one checkpoint. Where a preset has the same dimensions it knows the
/// others, so that `precision: nvfp4` means the same for both.
Value with_known_checkpoints(Value map) {
  const Model model = read_model(map);
  Value mixes = map.at("checkpoints");
  for (const EmbeddedFile& file : model_presets()) {
    const Model preset = load_model(file.name);
    if (preset.hidden != model.hidden || preset.layers != model.layers) continue;
    for (const Precisions& mix : preset.checkpoints) {
      if (mix.weights != model.checkpoints.front().weights) mixes.push(describe(mix));
    }
  }
  return map.set("checkpoints", mixes);
}

Value read_model_file(const std::string& given) {
  const std::string path = config_path(given);
  Value document = load_document(path);
  if (is_params_file(document)) document = config_of_params(document);
  if (!is_hugging_face_config(document)) return document;
  return with_known_checkpoints(translate_config_file(document, path));
}

}  // namespace

std::span<const std::string_view> model_keys() {
  static const std::vector<std::string_view> keys = [] {
    std::vector<std::string_view> all{"preset",
                                      "name",
                                      "layers",
                                      "hidden",
                                      "vocabulary",
                                      "max_context",
                                      "tied_embeddings",
                                      "mtp_layers",
                                      "pattern",
                                      "dense_layers",
                                      "checkpoints",
                                      "notes",
                                      "encoder_parameters"};
    all.insert(all.end(), layer_keys().begin(), layer_keys().end());
    for (const auto& alias : model_key_aliases) all.push_back(alias.first);
    return all;
  }();
  return keys;
}

Model load_model(const Value& spec) {
  if (is_hugging_face_config(spec)) {
    return read_model(with_known_checkpoints(translate_config(spec, nullptr)));
  }
  return read_model(resolve_preset(spec, model_presets(), "model", read_model_file));
}

bool has_routed_experts(const Model& model) {
  return std::ranges::any_of(model.layers,
                             [](const Layer& layer) { return layer.ffn.experts > 0; });
}

Value describe(const Model& model) {
  Value map = Value::map({{"name", model.name},
                          {"hidden", model.hidden},
                          {"vocabulary", model.vocabulary},
                          {"max_context", model.max_context}});
  if (model.tied_embeddings) map.set("tied_embeddings", true);
  if (model.mtp_layers > 0) map.set("mtp_layers", model.mtp_layers);
  if (model.encoder_parameters > 0) map.set("encoder_parameters", model.encoder_parameters);
  describe_layers(model.layers, map);
  Value mixes = Value::list();
  for (const Precisions& mix : model.checkpoints) mixes.push(describe(mix));
  map.set("checkpoints", mixes);
  if (!model.notes.empty()) map.set("notes", Value::list({model.notes.begin(), model.notes.end()}));
  return map;
}

}  // namespace rackcast
