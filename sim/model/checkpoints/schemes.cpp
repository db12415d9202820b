#include "sim/model/checkpoints/schemes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "sim/model/checkpoints/hugging_face.hpp"

namespace rackcast {
namespace {

[[noreturn]] void refuse_quantisation(const Value& settings, std::string_view name) {
  settings.fail(
      fmt::format("{} quantisation is not modelled; use the unquantised model's config "
                  "and set `precision`",
                  in_quotes(name)));
}

/// `activations` is their type or their bits, as in "fp8_e4m3" or "4"; empty for 16-bit ones.
Precision mxfp4_with(std::string_view activations) {
  if (activations.find('8') != std::string_view::npos) return Precision::mxfp4_a8;
  return activations.ends_with('4') ? Precision::mxfp4_a4 : Precision::mxfp4;
}

/// By the names of TensorRT Model Optimizer and of AMD Quark. Engines quantise the activations of
/// `fp8_pb_wo` as they run, whatever its name says.
Precision named_precision(const Value& settings, const std::string& name) {
  constexpr auto known = std::to_array<std::pair<std::string_view, Precision>>({
      {"nvfp4 nvfp4_awq", Precision::nvfp4},
      {"w4a16_nvfp4 nvfp4a16 nvfp4_a16", Precision::nvfp4_a16},
      {"fp8 fp8_e4m3 fp8_per_channel_per_token", Precision::fp8},
      {"fp8_block_scales fp8_pb_wo", Precision::fp8_block},
      {"w4a16 w4a16_awq w4a16_gptq", Precision::int4},
      {"int8 w8a8_sq_per_channel", Precision::int8},
      {"w8a16 w8a16_gptq int8_wo", Precision::int8_a16},
      {"w4a8_mxfp4_fp8", Precision::mxfp4_a8},
      {"mxfp4 fp4 w4a16_mxfp4", Precision::mxfp4},
  });
  for (const auto& [words, precision] : known) {
    if (std::ranges::count(split_words(words), name) > 0) return precision;
  }
  refuse_quantisation(settings, name);
}

bool is_on(const Value& settings, std::string_view key) {
  return settings.find(key) != nullptr && settings.at(key).as_bool();
}

/// Older configs of bitsandbytes name no method.
std::string method_of(const Value& settings) {
  if (is_on(settings, "load_in_4bit") || is_on(settings, "load_in_8bit")) return "bitsandbytes";
  const std::string method = lower_case(settings.at("quant_method").as_text());
  return folded_name(method).ends_with("autoround") ? "auto-round" : method;
}

/// Integer weights keep a 16-bit scale for each group, and with `zeros` a 4-bit zero.
Scheme grouped(Precision type, const Value* size, bool zeros) {
  if (size == nullptr || (type != Precision::int4 && type != Precision::int8_a16)) return {type};
  const int values = size->as_int(-1, most_width);  // -1: one group for each output.
  if (values == 0 || values == 1) size->fail("expected -1, or a group of several values");
  if (values < 0) return {type, 0, 4};
  return {type, values, 4 + (zeros ? 20.0 : 16.0) / values};
}

/// `sides` is [outputs, inputs].
Scheme blocked(Precision type, const Value* sides) {
  if (sides == nullptr || sides->items().empty()) return {type};
  return {type, sides->items().back().as_int(1, most_width)};
}

/// One of the `config_groups` of compressed-tensors, which Model Optimizer also writes.
Scheme compressed_scheme(const Value& group) {
  const Value& weights = group.at("weights");
  const std::string format = word_at(weights, "type") + word_at(weights, "num_bits");
  const auto as_run = [&](Precision type) {
    return group.find("input_activations") != nullptr ? type : weight_only(type);
  };
  if (format == "int4" || format == "int8") {
    const Value whole_row(-1);
    return grouped(
        as_run(format == "int4" ? Precision::int4 : Precision::int8),
        word_at(weights, "strategy") == "channel" ? &whole_row : weights.find("group_size"),
        word_at(weights, "symmetric") == "false");
  }
  if (format == "float8") {
    if (word_at(weights, "strategy") != "block") return {as_run(Precision::fp8)};
    const Value* sides = weights.find("block_structure");
    return blocked(as_run(Precision::fp8_block),
                   sides != nullptr && sides->is_list() ? sides : nullptr);
  }
  if (format != "float4") refuse_quantisation(weights, format);
  return {word_at(weights, "group_size") == "32"
              ? mxfp4_with(word_at(group, "input_activations.num_bits"))
              : as_run(Precision::nvfp4)};
}

/// A target is a module's name or pattern, or a class such as "Linear", which stands for the rest.
std::vector<Scheme> compressed_schemes(const Value& groups) {
  if (groups.entries().empty()) groups.fail("expected at least one group");
  const auto is_class = [](const Value& target) {
    const std::string name = target.as_text();
    return !name.empty() && name.front() >= 'A' && name.front() <= 'Z';
  };
  std::vector<Scheme> schemes;
  schemes.reserve(groups.entries().size());
  for (const auto& group : groups.entries()) {
    schemes.push_back(compressed_scheme(group.value));
    const Value* targets = group.value.find("targets");
    if (targets != nullptr && std::ranges::none_of(targets->items(), is_class))
      schemes.back().modules = *targets;
  }
  return schemes;
}

/// Adds the module to the scheme of its type. Lists run to thousands of modules and a few types.
void list_module(const std::string& pattern, const Value& origin, const Scheme& scheme,
                 std::vector<Scheme>& schemes) {
  auto alike = std::ranges::find_if(schemes, [&](const Scheme& other) {
    return other.type == scheme.type && other.modules.is_list();
  });
  if (alike == schemes.end()) {
    alike = schemes.insert(alike, scheme);
    alike->modules = Value::list();
    alike->modules.set_place(origin.place());
  }
  Value name(pattern);
  name.set_place(origin.place());
  alike->modules.push(std::move(name));
}

Scheme optimizer_scheme(const Value& settings) {
  Precision type = named_precision(settings, word_at(settings, "quant_algo"));
  if (const Value* groups = settings.find("config_groups");
      groups != nullptr && !groups->entries().empty() &&
      groups->entries().front().value.find("input_activations") == nullptr &&
      type != Precision::fp8_block) {
    type = weight_only(type);
  }
  return grouped(type, settings.find("group_size"), is_on(settings, "has_zero_point"));
}

std::vector<Scheme> optimizer_schemes(const Value& settings) {
  if (word_at(settings, "quant_algo") != "mixed_precision") return {optimizer_scheme(settings)};
  const Value& modules = settings.at("quantized_layers");
  if (modules.entries().empty()) modules.fail("expected at least one module");
  std::vector<Scheme> schemes;
  for (const auto& [name, own] : modules.entries())
    list_module(name, own, optimizer_scheme(own), schemes);
  return schemes;
}

/// AWQ, GPTQ and AutoRound leave activations in 16 bits, unless `act_bits` says otherwise.
Scheme rounded_scheme(const Value& settings, const std::string& method) {
  const std::string bits = word_at(settings, "bits");
  const std::string type = word_at(settings, "data_type");
  const std::string activations = word_at(settings, "act_bits");
  const auto as_run = [&](Precision narrow) {
    return activations == "4" || activations == "8" ? narrow : weight_only(narrow);
  };
  if (bits == "16" || bits == "32") return {};
  if (method == "auto-round" && !type.empty() && !type.starts_with("int")) {
    if (bits == "4" && type.starts_with("mx_fp")) return {Precision::mxfp4};
    if (bits == "4" && type.starts_with("nv_fp")) return {as_run(Precision::nvfp4)};
    if (bits == "8" && type.starts_with("fp")) return {as_run(Precision::fp8)};
    refuse_quantisation(settings, bits + "-bit " + type);
  }
  if (bits != "4" && bits != "8") refuse_quantisation(settings, bits + "-bit " + method);
  return grouped(bits == "4" ? Precision::int4 : as_run(Precision::int8),
                 find_any(settings, {"group_size", "q_group_size"}), true);
}

/// Single modules may have their own settings: in AutoRound's `extra_config` by name or by a
/// regular expression, and in GPTQ's `dynamic` by an expression after "+:", or "-:" to stay wide.
std::vector<Scheme> rounded_schemes(const Value& settings, const std::string& method) {
  std::vector<Scheme> schemes{rounded_scheme(settings, method)};
  const Value* overrides = find_any(settings, {"extra_config", "dynamic"});
  if (overrides == nullptr) return schemes;
  Value shared = settings;
  for (const char* key : {"extra_config", "dynamic"}) shared.erase(key);
  for (const auto& [name, own] : overrides->entries()) {
    // Routers are tiny, and never counted as quantised.
    if (name.ends_with("gate")) continue;
    Value merged = shared;
    merged.set_place(own.place());
    if (own.is_map()) merged.merge(own);
    const bool is_signed = name.starts_with("+:") || name.starts_with("-:");
    const bool is_expression = is_signed || settings.find("extra_config") == nullptr ||
                               name.find_first_of("*\\") != std::string::npos;
    const Scheme scheme = name.starts_with("-:") ? Scheme() : rounded_scheme(merged, method);
    if (scheme.type == schemes.front().type && !name.ends_with("lm_head")) continue;
    list_module((is_expression ? "re:" : "") + name.substr(is_signed ? 2 : 0), own, scheme,
                schemes);
  }
  return schemes;
}

/// It keeps a 32-bit scale for 64 values, or an 8-bit one with a 32-bit scale for 256 of those.
Scheme bitsandbytes_scheme(const Value& settings) {
  if (!is_on(settings, "load_in_4bit") && !is_on(settings, "_load_in_4bit"))
    return {Precision::int8};
  return {
      .type = Precision::int4,
      .int4_bits = 4 + (is_on(settings, "bnb_4bit_use_double_quant") ? 8 + 32.0 / 256 : 32) / 64};
}

}  // namespace

std::string word_at(const Value& map, std::string_view path) {
  const Value* value = map.find_path(path);
  return value != nullptr ? lower_case(value->as_text()) : "";
}

bool is_bitsandbytes(const Value& settings) {
  return settings.find("quant_algo") == nullptr && method_of(settings) == "bitsandbytes";
}

std::vector<Scheme> read_schemes(const Value& settings) {
  if (settings.find("quant_algo") != nullptr) return optimizer_schemes(settings);
  const std::string method = method_of(settings);
  if (method == "bitsandbytes") return {bitsandbytes_scheme(settings)};
  if (method == "compressed-tensors") return compressed_schemes(settings.at("config_groups"));
  if (method == "awq" || method == "gptq" || method == "auto-round")
    return rounded_schemes(settings, method);
  if (method == "fp8" || method == "fbgemm_fp8") {
    const Value* sides = settings.find("weight_block_size");
    return {blocked(sides != nullptr ? Precision::fp8_block : Precision::fp8, sides)};
  }
  if (method != "quark") return {{named_precision(settings, method)}};
  const Value& global = settings.at("global_quant_config");
  const Precision type = named_precision(settings, word_at(global, "weight.dtype"));
  if (type == Precision::mxfp4) return {{mxfp4_with(word_at(global, "input_tensors.dtype"))}};
  return {{global.find("input_tensors") != nullptr ? type : weight_only(type)}};
}

std::optional<Precision> read_cache_scheme(const Value& settings) {
  const Value* scheme = settings.find("kv_cache_scheme");
  if (scheme != nullptr && scheme->is_map()) {
    if (word_at(*scheme, "num_bits") == "4") return Precision::nvfp4;
    return word_at(*scheme, "type") == "int" ? Precision::int8 : Precision::fp8;
  }
  const std::string name =
      word_at(settings, scheme != nullptr ? "kv_cache_scheme" : "kv_cache_quant_algo");
  if (name.empty() || name == "none") return std::nullopt;
  return named_precision(settings, name);
}

}  // namespace rackcast
