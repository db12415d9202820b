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

using Names = std::initializer_list<std::string_view>;

std::string with_ending(const std::string& path, std::string_view old, std::string_view ending) {
  return path.substr(0, path.size() - old.size()).append(ending);
}

/// Copies keep their places, so a bad value is reported where it stands in the config.
void copy_optional(const Value& text, Names names, Value& map, std::string_view key) {
  if (const Value* value = find_any(text, names)) map.set(key, *value);
}

void copy_required(const Value& text, Names names, Value& map, std::string_view key) {
  const Value* value = find_any(text, names);
  map.set(key, value != nullptr ? *value : text.at(*names.begin()));
}

int count_or(const Value& text, Names names, int fallback) {
  const Value* value = find_any(text, names);
  return value != nullptr ? value->as_int(0, most_width) : fallback;
}

/// Whether layer `index` is the last of each run of `period`.
bool ends_period(int index, int period) { return period > 0 && (index + 1) % period == 0; }

bool lists_layer(const Value& list, int index) {
  if (std::ssize(list.items()) > most_layers) list.fail("lists more layers than a model may have");
  return std::ranges::any_of(list.items(), [&](const Value& n) { return n.as_number() == index; });
}

/// The layer's entry in a list with one for each layer, if there is such a list.
const Value* per_layer(const Value& text, std::string_view key, int index) {
  const Value* list = text.find(key);
  if (list == nullptr || !list->is_list() || list->items().empty()) return nullptr;
  if (index >= std::ssize(list->items())) list->fail("has fewer entries than there are layers");
  return &list->items()[index];
}

bool slides(const Value& text, int index) {
  const Value* enabled = text.find("use_sliding_window");
  if (text.find("sliding_window") == nullptr || (enabled != nullptr && !enabled->as_bool()))
    return false;
  return index >= count_or(text, {"max_window_layers"}, 0) &&
         !ends_period(index, count_or(text, {"sliding_window_pattern"}, 0));
}

/// In the words of `layer_types`, which older configs lack.
std::string attention_type(const Value& text, int index) {
  if (const Value* type = per_layer(text, "layer_types", index)) return type->as_text();
  if (text.find("linear_num_value_heads") != nullptr) {
    const int period = count_or(text, {"full_attention_interval"}, 0);
    return ends_period(index, period) ? "full_attention" : "linear_attention";
  }
  if (text.find("attention_chunk_size") != nullptr) {
    const Value* has_rope = per_layer(text, "no_rope_layers", index);
    const bool global = has_rope != nullptr
                            ? has_rope->as_number() == 0
                            : ends_period(index, count_or(text, {"no_rope_layer_interval"}, 0));
    return global ? "full_attention" : "chunked_attention";
  }
  return slides(text, index) ? "sliding_attention" : "full_attention";
}

Value translate_attention(const Value& text, int index) {
  ConfigLayer layer{text, attention_type(text, index)};
  if (layer.type == "sliding_attention") {
    const Value* own = per_layer(text, "sliding_window", index);
    layer.entry.set("window", own != nullptr ? *own : text.at("sliding_window"));
  }
  if (layer.type == "chunked_attention") {
    layer.required("attention_chunk_size", "window");
    layer.entry.set("chunked", true);
  }
  if (!translate_mixer(layer))
    text.at("layer_types").fail(fmt::format("{} layers are not modelled", in_quotes(layer.type)));
  return layer.entry;
}

bool has_experts(const Value& text, int index) {
  if (const Value* type = per_layer(text, "mlp_layer_types", index))
    return type->as_text() != "dense";
  if (const Value* listed = text.find("moe_layers")) return lists_layer(*listed, index);
  const Value* dense = text.find("mlp_only_layers");
  if (dense != nullptr && lists_layer(*dense, index)) return false;
  return index >= count_or(text, {"first_k_dense_replace"}, 0) &&
         index % std::max(1, count_or(text, {"moe_layer_freq"}, 1)) == 0 &&
         ends_period(index,
                     count_or(text, {"decoder_sparse_step", "interleave_moe_layer_step"}, 1));
}

void translate_feed_forward(const Value& text, int index, Value& entry) {
  const Names experts{"n_routed_experts", "num_local_experts", "num_experts"};
  if (count_or(text, experts, 0) == 0 || !has_experts(text, index)) {
    const bool has_own = text.find("intermediate_size_mlp") != nullptr;
    entry.set("ffn_hidden", text.at(has_own ? "intermediate_size_mlp" : "intermediate_size"));
    return;
  }
  copy_required(text, experts, entry, "experts");
  copy_required(text, {"moe_intermediate_size", "intermediate_size"}, entry, "expert_hidden");
  copy_required(text, {"num_experts_per_tok", "experts_per_token"}, entry, "top_k");
  if (const Value* shared = text.find("n_shared_experts")) {
    Value width(shared->as_number(0, most_width) *
                entry.at("expert_hidden").as_number(1, most_width));
    width.set_place(shared->place());
    entry.set("shared_hidden", width);
  }
  copy_optional(text, {"shared_expert_intermediate_size", "shared_intermediate_size"}, entry,
                "shared_hidden");
}

/// One entry of `pattern` for each layer.
Value translate_layers(const Value& text) {
  Value pattern = Value::list();
  const int count = text.at("num_hidden_layers").as_int(1, most_layers);
  for (int index = 0; index < count; ++index) {
    Value entry = translate_attention(text, index);
    translate_feed_forward(text, index, entry);
    pattern.push(std::move(entry));
  }
  return pattern;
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

/// The tower's blocks, and a projector that merges four patches into a token. 0 if not stated.
double vision_parameters(const Value& vision, double text_hidden) {
  const Value* layers = find_any(vision, {"depth", "num_hidden_layers", "vt_num_hidden_layers"});
  const Value* width = find_any(vision, {"hidden_size", "vt_hidden_size"});
  const Value* ffn = find_any(vision, {"intermediate_size", "vt_intermediate_size"});
  if (layers == nullptr || width == nullptr || ffn == nullptr) return 0;
  const double hidden = width->as_int(1, most_width);
  const double block = 4 * hidden * hidden + 2 * hidden * ffn->as_int(1, most_width);
  return layers->as_int(1, most_layers) * block + 4 * hidden * (4 * hidden + text_hidden);
}

bool is_eagle3_head(const Value& config) {
  const Value* name = config.find_path("architectures.0");
  return config.find("draft_vocab_size") != nullptr ||
         (name != nullptr && lower_case(name->as_text()).find("eagle3") != std::string::npos);
}

}  // namespace

const Value* find_any(const Value& map, Names keys) {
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
  copy_required(text, {"num_hidden_layers"}, map, "layers");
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
  for (const auto* tower : {"vision", "audio"}) {
    if (config.find(fmt::format("{}_config", tower)) == nullptr) continue;
    notes.push_back(fmt::format("the {} tower is not run: only text is simulated", tower));
  }
  if (const Value* vision = config.find("vision_config"); vision != nullptr && vision->is_map())
    map.set("encoder_parameters", vision_parameters(*vision, map.at("hidden").as_number()));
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
