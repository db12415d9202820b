// A checkpoint's mix of precisions: which of its quantiser's schemes each part of each layer has.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>

#include "base/text.hpp"
#include "sim/model/checkpoints/hugging_face.hpp"
#include "sim/model/checkpoints/module_filter.hpp"
#include "sim/model/checkpoints/schemes.hpp"

namespace rackcast {
namespace {

/// The names of a part's modules in the various families; empty where the block has no such part.
std::string_view modules_of(const Block& block, WeightPart part, bool has_routers) {
  if (const auto* mixer = std::get_if<Mixer>(&block)) {
    if (part == &Precisions::attention) return mixer->traits().input_modules;
    return part == &Precisions::attention_output ? mixer->traits().output_modules : "";
  }
  const auto& ffn = std::get<FeedForward>(block);
  if (ffn.experts == 0) {
    if (part == &Precisions::dense_output) return "mlp.down_proj feed_forward.down_proj";
    if (part != &Precisions::dense) return "";
    // A pattern for routers, such as "mlp.gate*", would cover the fused name too.
    return has_routers ? "mlp.up_proj feed_forward.up_proj"
                       : "mlp.up_proj feed_forward.up_proj mlp.gate_up_proj";
  }
  if (part == &Precisions::weights)
    return "mlp.experts.0.down_proj block_sparse_moe.experts.0.w2 feed_forward.experts.0";
  if (part != &Precisions::shared_experts || (ffn.hidden == 0 && ffn.latent == 0)) return "";
  return "mlp.shared_experts.down_proj mlp.shared_expert.down_proj "
         "feed_forward.shared_expert.down_proj";
}

/// The type of each module: what it was where it is excluded, else that of the scheme that lists
/// it.
class ModuleTypes {
 public:
  /// `wide` is the type that the layers had before this quantiser. `own_names` is the family's
  /// `module_names`, or null.
  ModuleTypes(const Value& settings, const std::vector<Scheme>& schemes, Precision wide,
              const Value* own_names)
      : own_names_(own_names), rest_(wide), head_(wide) {
    const Value* excluded =
        find_any(settings, {"exclude_modules", "ignore", "modules_to_not_convert", "ignored_layers",
                            "exclude", "llm_int8_skip_modules"});
    if (excluded != nullptr) lists_.emplace_back(*excluded, wide);
    for (const Scheme& scheme : schemes) {
      const Precision type = is_wide(scheme.type) ? wide : scheme.type;
      if (scheme.modules.is_list()) {
        lists_.emplace_back(scheme.modules, type);
      } else if (rest_ == wide) {
        rest_ = type;
      }
    }
    // Only these tools quantise the head unless told not to.
    if (find_any(settings, {"exclude_modules", "ignore"}) != nullptr ||
        word_at(settings, "lm_head") == "true")
      head_ = rest_;
  }

  Precision of(int layer, const std::vector<std::string_view>& names) const {
    for (const auto& list : lists_) {
      if (std::ranges::any_of(names,
                              [&](auto name) { return list.first.lists(layer, in_family(name)); }))
        return list.second;
    }
    return rest_;
  }

  Precision of_head() const {
    for (const auto& [filter, type] : lists_) {
      if (filter.lists_head()) return type;
    }
    return head_;
  }

 private:
  std::string in_family(std::string_view name) const {
    if (own_names_ == nullptr) return std::string(name);
    for (const auto& [usual, own] : own_names_->entries()) {
      if (name.starts_with(usual)) return own.as_text().append(name.substr(usual.size()));
    }
    return std::string(name);
  }

  const Value* own_names_;
  std::deque<std::pair<ModuleFilter, Precision>> lists_;
  Precision rest_;
  Precision head_;
};

/// A part's type is that of most layers, and the others are listed. False where no layer has it.
bool read_part(WeightPart part, const ModuleTypes& types, std::span<const Layer> layers,
               Precisions& mix) {
  const bool has_routers =
      std::ranges::any_of(blocks_of<FeedForward>(layers), &FeedForward::experts);
  std::map<Precision, std::vector<int>> layers_of;
  for (int index = 0; index < std::ssize(layers); ++index) {
    for (const Block& block : layers[index].blocks) {
      const auto names = split_words(modules_of(block, part, has_routers));
      if (!names.empty()) layers_of[types.of(index, names)].push_back(index);
    }
  }
  if (layers_of.empty()) return false;
  mix.*part = std::ranges::max_element(layers_of, {}, [](const auto& entry) {
                return std::pair(entry.second.size(), entry.first);
              })->first;
  for (auto& [type, listed] : layers_of) {
    if (type != mix.*part) mix.by_layer.push_back({part, type, std::move(listed)});
  }
  return true;
}

Precision unquantised_precision(const Value& config, std::vector<std::string>& notes) {
  const std::string type =
      word_at(config, config.find("dtype") != nullptr ? "dtype" : "torch_dtype");
  if (type == "float16") return Precision::fp16;
  if (!type.empty() && type != "bfloat16") {
    notes.push_back(fmt::format("the config's dtype is {}; it is simulated as bf16", type));
  }
  return Precision::bf16;
}

}  // namespace

Precisions checkpoint_precisions(const Value& config, const Value* quant_file,
                                 std::span<const Layer> layers, std::vector<std::string>& notes) {
  const Precision wide = unquantised_precision(config, notes);
  Precisions mix = uniform_mix(wide);
  mix.kv = wide;
  const Value* settings = quant_file != nullptr ? quant_file : config.find("quantization_config");
  if (settings == nullptr) return mix;
  if (const Value* inner = settings->find("quantization")) settings = inner;

  std::vector<Scheme> schemes = read_schemes(*settings);
  // NVIDIA's mixed-precision quantiser may start from an fp8 checkpoint, and leave the rest so.
  Value before = config.or_null("quantization_config");
  const bool was_fp8 = word_at(*settings, "quant_algo") == "mixed_precision" &&
                       word_at(before, "quant_method") == "fp8";
  if (was_fp8) {
    before.erase("quant_algo");
    schemes.push_back(read_schemes(before).front());
  }
  const ModuleTypes types(*settings, schemes, was_fp8 ? schemes.back().type : wide,
                          config.find("module_names"));
  for (const auto& part : layer_parts) {
    if (!read_part(part.second, types, layers, mix)) mix.*part.second = schemes.front().type;
  }
  const Value* experts = config.find("expert_dtype");
  if (experts == nullptr) experts = before.find("expert_dtype");
  constexpr std::array<std::string_view, 2> expert_types{"fp4", "fp8"};
  if (experts != nullptr && experts->as_choice(expert_types) == 0 &&
      mix.weights == Precision::fp8_block)
    mix.set(&Precisions::weights, Precision::mxfp4);
  mix.head = was_fp8 ? wide : types.of_head();
  mix.kv = read_cache_scheme(*settings).value_or(wide);
  for (const Scheme& scheme : schemes) {
    if (weight_only(scheme.type) == Precision::fp8_block_a16) {
      mix.block = scheme.group.value_or(mix.block);
    } else if (!mix.group) {
      mix.group = scheme.group;
    }
    if (scheme.type == Precision::int4) mix.int4_bits = scheme.int4_bits.value_or(mix.int4_bits);
  }
  if (is_bitsandbytes(*settings)) {
    notes.push_back(fmt::format(
        "bitsandbytes weights are timed with the engine's {} kernels; its own are not measured",
        name_of(schemes.front().type)));
  }
  return mix;
}

}  // namespace rackcast
