// A scenario's `precision`, and the mixes that a model lists for its checkpoints.
#include "sim/model/precisions.hpp"

#include <algorithm>
#include <array>

namespace rackcast {
namespace {

struct PrecisionField {
  std::string_view key;
  Precision Precisions::*member;
};

constexpr std::array<PrecisionField, 7> precision_fields{{
    {"weights", &Precisions::weights},
    {"attention", &Precisions::attention},
    {"attention_output", &Precisions::attention_output},
    {"dense", &Precisions::dense},
    {"shared_experts", &Precisions::shared_experts},
    {"head", &Precisions::head},
    {"kv", &Precisions::kv},
}};

Precisions uniform_mix(Precision weights) {
  const Precision wide = weights == Precision::fp16 ? weights : Precision::bf16;
  return {weights, weights, weights, weights, weights, wide, Precision::bf16};
}

/// The two mxfp4 types are one checkpoint, run by different kernels.
Precision stored_as(Precision weights) {
  return weights == Precision::mxfp4_a8 ? Precision::mxfp4 : weights;
}

Precisions published_mix(const Model& model, Precision weights) {
  for (Precisions mix : model.checkpoints) {
    if (stored_as(mix.weights) != stored_as(weights)) continue;
    const Precision published = mix.weights;
    for (const PrecisionField& field : precision_fields) {
      if (mix.*field.member == published) mix.*field.member = weights;
    }
    mix.kv = Precision::bf16;
    return mix;
  }
  return uniform_mix(weights);
}

Precisions with_overrides(Precisions mix, const Value& spec) {
  if (const Value* both = spec.find("attention")) mix.attention_output = read_precision(*both);
  for (const PrecisionField& field : precision_fields) {
    if (const Value* value = spec.find(field.key)) mix.*field.member = read_precision(*value);
  }
  if (const Value* bits = spec.find("int4_bits")) mix.int4_bits = bits->as_number(4, 16);
  if (mix.kv == Precision::fp8_block || mix.kv == Precision::mxfp4_a8) {
    spec.at("kv").fail("this type is for weights; a KV cache is bf16, fp16, fp8, int8 or nvfp4");
  }
  return mix;
}

}  // namespace

std::span<const std::string_view> precision_keys() {
  static constexpr auto keys = [] {
    std::array<std::string_view, precision_fields.size() + 1> names;
    names.back() = "int4_bits";
    std::ranges::transform(precision_fields, names.begin(), &PrecisionField::key);
    return names;
  }();
  return keys;
}

Precisions read_checkpoint(const Value& spec) {
  if (!spec.is_map()) return uniform_mix(read_precision(spec));
  spec.allow_keys(precision_keys());
  return with_overrides(uniform_mix(read_precision(spec.at("weights"))), spec);
}

Precisions load_precisions(const Value& spec, const Model& model) {
  const Precisions own = model.checkpoints.empty() ? Precisions() : model.checkpoints.front();
  if (spec.is_null()) return own;
  if (!spec.is_map()) return published_mix(model, read_precision(spec));
  // `--set precision.kv=fp8` over `precision: nvfp4` leaves the name under `preset`.
  Value fields = spec;
  fields.erase("preset");
  fields.allow_keys(precision_keys());
  const Value* weights = spec.find(spec.find("weights") != nullptr ? "weights" : "preset");
  return with_overrides(weights != nullptr ? published_mix(model, read_precision(*weights)) : own,
                        fields);
}

Value describe(const Precisions& precisions) {
  Value map = Value::map();
  for (const PrecisionField& field : precision_fields) {
    map.set(field.key, name_of(precisions.*field.member));
  }
  if (precisions.int4_bits != Precisions().int4_bits) map.set("int4_bits", precisions.int4_bits);
  return map;
}

}  // namespace rackcast
