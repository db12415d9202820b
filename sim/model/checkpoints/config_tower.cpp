// The `vision_config` of a Hugging Face config.
#include <algorithm>

#include "sim/model/checkpoints/hugging_face.hpp"

namespace rackcast {

void translate_tower(const Value& config, const Value& text, Value& model,
                     std::vector<std::string>& notes) {
  const Value* vision = config.find("vision_config");
  if (vision == nullptr) return;
  const Value* known = text.find("tower_defaults");
  Value keys = known != nullptr ? *known : Value::map();
  copy_optional(*vision, {"depth", "num_hidden_layers", "vt_num_hidden_layers"}, keys, "layers");
  copy_optional(*vision, {"hidden_size", "vt_hidden_size"}, keys, "hidden");
  copy_optional(*vision, {"intermediate_size", "vt_intermediate_size"}, keys, "ffn_hidden");
  copy_optional(*vision, {"num_heads", "num_attention_heads", "vt_num_attention_heads"}, keys,
                "heads");
  copy_optional(*vision, {"patch_size"}, keys, "patch");
  const auto has = [&](ConfigKeys names) {
    return std::ranges::all_of(names,
                               [&](std::string_view key) { return keys.find(key) != nullptr; });
  };
  const int text_hidden = model.at("hidden").as_int(1, most_width);
  if (known == nullptr || !has({"layers", "hidden", "ffn_hidden", "heads", "patch"})) {
    notes.emplace_back("the vision tower is not run: only text is simulated");
    if (!has({"layers", "hidden", "ffn_hidden"})) return;
    // It still takes memory: about that of a usual tower of these sizes.
    const Tower usual = tower_settings().read(keys.set("heads", 1).set("patch", 1));
    model.set("encoder_parameters", usual.parameters(text_hidden));
    return;
  }
  copy_optional(*vision, {"spatial_merge_size", "pooling_kernel_size", "downsample_ratio"}, keys,
                "merge");
  if (const Value* side = vision->find_path("merge_kernel_size.0")) keys.set("merge", *side);
  copy_optional(*vision, {"max_image_tokens", "default_output_length"}, keys, "most_tokens");
  copy_optional(config, {"vision_soft_tokens_per_image", "mm_tokens_per_image"}, keys,
                "most_tokens");
  Tower tower = tower_settings().read(keys);
  // A tower that pools scales every image to its budget of tokens.
  if (tower.pools) tower.least_tokens = tower.most_tokens;
  const int side = tower.patch * tower.merge;
  tower.least_tokens =
      std::max(tower.least_tokens, ceil_div(count_or(*vision, {"min_pixels"}, 0), side * side));
  tower.head_dim = count_or(*vision, {"qkv_hidden_size"}, 0) / tower.heads;
  if (const Value* more = vision->find("deepstack_visual_indexes"))
    tower.mergers += static_cast<int>(more->items().size());
  // Learned positions, in one table or one for each axis, and the patch's weights for each further
  // frame of a video.
  const double rows = count_or(*vision, {"num_position_embeddings"}, 0) +
                      2.0 * count_or(*vision, {"position_embedding_size"}, 0) +
                      3.0 * tower.patch * tower.patch *
                          std::max(0, count_or(*vision, {"temporal_patch_size"}, 1) - 1);
  model.set("vision", tower_settings().describe(tower))
      .set("encoder_parameters", tower.parameters(text_hidden) + rows * tower.hidden);
}

}  // namespace rackcast
