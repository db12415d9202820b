// A scenario's `precision`, and the mixes that a model lists for its checkpoints.
#include "sim/model/precisions.hpp"

#include <algorithm>
#include <utility>

#include "base/settings.hpp"
#include "sim/model/model.hpp"

namespace rackcast {
namespace {

setting::Type<Precision> format_type() {
  std::vector<std::string_view> names(precision_count);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<Precision>(i));
  return setting::choice<Precision>(names);
}

setting::Type<WeightPart> part_type() {
  std::vector<std::string_view> keys(layer_parts.size());
  std::ranges::transform(layer_parts, keys.begin(), [](const auto& part) { return part.first; });
  return {[=](const Value& given) { return layer_parts.at(given.as_choice(keys)).second; },
          [](WeightPart member) {
            const auto is_it = [&](const auto& part) { return part.second == member; };
            return Value(std::ranges::find_if(layer_parts, is_it)->first);
          },
          setting::one_of(keys).schema};
}

/// A key that gives `part`, and any part that follows it by default, one type in all layers.
Setting<Precisions> part_setting(std::string_view key, WeightPart part, std::string_view help,
                                 WeightPart follower = nullptr) {
  return {key, format_type().schema, help,
          [=](const Value& given, Precisions& mix) {
            mix.set(part, read_precision(given));
            if (follower != nullptr) mix.set(follower, mix.*part);
          },
          [=](const Precisions& mix) {
            const bool is_implied = part == &Precisions::dense_output && mix.*part == mix.dense;
            return is_implied ? Value() : Value(name_of(mix.*part));
          }};
}

/// As AWQ and GPTQ store it, with a 16-bit scale and a 4-bit zero for each group.
void read_group(const Value& given, Precisions& mix) {
  const int group = given.as_int(0, most_width);
  if (group == 1) given.fail("expected 0, or a group of several weights");
  mix.group = group;
  mix.int4_bits = group == 0 ? 4 : 4 + 20.0 / group;
}

const Settings<Precisions>& precision_settings() {
  using namespace setting;
  using P = Precisions;
  static const Settings<LayerPrecision> exception{
      {"part", &LayerPrecision::part, part_type(), "Such as attention or dense", required},
      {"type", &LayerPrecision::type, format_type(), "Its type in these layers", required},
      {"layers", &LayerPrecision::layers, list_of(whole(0, most_layers - 1)), "Counted from 0",
       required}};
  static const Settings<P> table{
      {"weights", &P::weights, format_type(), "Routed experts, and the default of the rest"},
      part_setting("attention", &P::attention, "Attention's projections", &P::attention_output),
      part_setting("attention_output", &P::attention_output, "Attention's output projection alone"),
      part_setting("dense", &P::dense, "Dense feed-forward blocks", &P::dense_output),
      part_setting("dense_output", &P::dense_output, "Their down projection alone"),
      part_setting("shared_experts", &P::shared_experts, "Shared experts"),
      {"head", &P::head, format_type(), "The output head"},
      {"kv", &P::kv, format_type(), "The KV cache"},
      {"group", schema::ref("number"),
       "Inputs that share a scale in int4 and int8_a16 weights; 0 for all", read_group,
       [](const P& mix) { return mix.group ? Value(*mix.group) : Value(); }},
      {"block", &P::block, whole(1, most_width), "Side of fp8_block's blocks", omit_default},
      {"int4_bits", schema::ref("number"),
       "Stored for each int4 weight, with its scales; 4.5 by default",
       [](const Value& given, P& mix) { mix.int4_bits = given.as_number(4, 16); },
       [](const P& mix) {
         return mix.group || mix.int4_bits != P().int4_bits ? Value(mix.int4_bits) : Value();
       }},
      {"by_layer", &P::by_layer, list_of(exception.type()),
       "Layers in which a part has another type", omit_default}};
  return table;
}

/// Calls `change` on the type of every weight.
void change_types(Precisions& mix, const auto& change) {
  for (const auto& part : layer_parts) change(mix.*part.second);
  for (LayerPrecision& exception : mix.by_layer) change(exception.type);
  change(mix.head);
}

/// Types that differ only in their activations are one checkpoint, run by different kernels.
Precisions published_mix(const Model& model, Precision weights) {
  for (Precisions mix : model.checkpoints) {
    if (weight_only(mix.weights) != weight_only(weights)) continue;
    change_types(mix, [&, published = mix.weights](Precision& type) {
      if (type == published) type = weights;
    });
    mix.kv = usual_kv(model.layers);
    return mix;
  }
  Precisions mix = uniform_mix(weights);
  mix.kv = usual_kv(model.layers);
  return mix;
}

/// As `describe` writes it. Such a map owes nothing to a checkpoint, so it reads back the same.
bool states_every_part(const Value& spec) {
  const auto keys = {"weights", "attention", "attention_output", "dense", "shared_experts", "head"};
  return std::ranges::all_of(keys, [&](const char* key) { return spec.find(key) != nullptr; });
}

Precisions with_overrides(Precisions mix, const Value& spec) {
  mix = precision_settings().read(spec, mix);
  // Released scenarios may name int4 or mxfp4 for a cache that no engine has.
  const bool is_what_if = mix.kv == Precision::int4 || mix.kv == Precision::mxfp4;
  if (mix.kv == Precision::fp8_block || mix.kv == Precision::mxfp4_a4 ||
      (activations_of(mix.kv) != mix.kv && !is_what_if))
    spec.at("kv").fail("this type is for weights; a KV cache is bf16, fp16, fp8, int8 or nvfp4");
  return mix;
}

}  // namespace

int Precisions::group_of(Precision type) const {
  const Precision stored = weight_only(type);
  if (type == Precision::int4) return group.value_or(32);
  if (type == Precision::int8_a16) return group.value_or(0);
  if (stored == Precision::fp8_block_a16) return block;
  if (stored == Precision::nvfp4_a16) return 16;
  return stored == Precision::mxfp4 ? 32 : 0;
}

Bytes Precisions::value_bytes(Precision type) const {
  if (type == Precision::int4) return Bytes(int4_bits / 8);
  // A 16-bit scale for each group. Eight bits are symmetric, and Marlin keeps no zeros for them.
  if (type == Precision::int8_a16 && group_of(type) > 0) return Bytes(1 + 2.0 / group_of(type));
  return bytes_per_value(type);
}

Precisions Precisions::of_layer(int layer) const {
  Precisions own = *this;
  own.by_layer.clear();
  for (const LayerPrecision& exception : by_layer) {
    if (std::ranges::count(exception.layers, layer) > 0) own.*exception.part = exception.type;
  }
  return own;
}

Precisions Precisions::at_depth(int from, int to) const {
  Precisions mix = *this;
  for (LayerPrecision& exception : mix.by_layer) {
    const std::vector<int> old = std::exchange(exception.layers, {});
    for (int layer = 0; layer < to; ++layer) {
      if (std::ranges::count(old, (2 * layer + 1) * from / (2 * to)) > 0)
        exception.layers.push_back(layer);
    }
  }
  return mix;
}

Precisions Precisions::as_run_on(const Accelerator& gpu) const {
  Precisions mix = *this;
  change_types(mix, [&](Precision& type) { type = gpu.runs_as(type); });
  return mix;
}

void Precisions::set(WeightPart part, Precision type) {
  this->*part = type;
  std::erase_if(by_layer, [&](const LayerPrecision& exception) { return exception.part == part; });
}

Precisions uniform_mix(Precision weights) {
  Precisions mix;
  for (const auto& part : layer_parts) mix.*part.second = weights;
  if (weights == Precision::fp16) mix.head = weights;
  return mix;
}

setting::Type<Precisions> checkpoint_type() {
  const auto read = [](const Value& spec) {
    if (!spec.is_map()) return uniform_mix(read_precision(spec));
    return with_overrides(uniform_mix(read_precision(spec.at("weights"))), spec);
  };
  return {read, precision_settings().type().write, schema::ref("precision")};
}

Precisions load_precisions(const Value& spec, const Model& model) {
  Precisions own = model.checkpoints.empty() ? Precisions() : model.checkpoints.front();
  if (is_wide(own.kv) && !is_wide(usual_kv(model.layers))) own.kv = usual_kv(model.layers);
  if (spec.is_null()) return own;
  if (!spec.is_map()) return published_mix(model, read_precision(spec));
  // `--set precision.kv=fp8` over `precision: nvfp4` leaves the name under `preset`.
  Value fields = spec;
  fields.erase("preset");
  if (states_every_part(fields)) return with_overrides({}, fields);
  const Value* weights = spec.find(spec.find("weights") != nullptr ? "weights" : "preset");
  return with_overrides(weights != nullptr ? published_mix(model, read_precision(*weights)) : own,
                        fields);
}

Value describe(const Precisions& precisions) { return precision_settings().describe(precisions); }

Value precision_schema() {
  Value map = precision_settings().schema();
  map.set_path("properties.preset",
               schema::described(format_type().schema, "What the other keys override"));
  return schema::any_of({format_type().schema, map});
}

}  // namespace rackcast
