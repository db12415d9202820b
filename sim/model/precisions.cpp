// A scenario's `precision`, and the mixes that a model lists for its checkpoints.
#include "sim/model/precisions.hpp"

#include "base/settings.hpp"
#include "sim/model/model.hpp"

namespace rackcast {
namespace {

setting::Type<Precision> format_type() {
  std::vector<std::string_view> names(precision_count);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<Precision>(i));
  return setting::choice<Precision>(names);
}

const Settings<Precisions>& precision_settings() {
  using namespace setting;
  static const Settings<Precisions> table{
      {"weights", &Precisions::weights, format_type(),
       "Routed experts, and the default of the rest"},
      {"attention", format_type().schema, "Attention's projections",
       [](const Value& given, Precisions& mix) {
         mix.attention = mix.attention_output = read_precision(given);
       },
       [](const Precisions& mix) { return name_of(mix.attention); }},
      {"attention_output", &Precisions::attention_output, format_type(),
       "Attention's output projection alone"},
      {"dense", &Precisions::dense, format_type(), "Dense feed-forward blocks"},
      {"shared_experts", &Precisions::shared_experts, format_type(), "Shared experts"},
      {"head", &Precisions::head, format_type(), "The output head"},
      {"kv", &Precisions::kv, format_type(), "The KV cache"},
      {"int4_bits", &Precisions::int4_bits, number(4, 16),
       "Stored for each int4 weight, with its scales; 4.5 by default", omit_default}};
  return table;
}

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
    for (Precision* part : {&mix.weights, &mix.attention, &mix.attention_output, &mix.dense,
                            &mix.shared_experts, &mix.head}) {
      if (*part == published) *part = weights;
    }
    mix.kv = Precision::bf16;
    return mix;
  }
  return uniform_mix(weights);
}

Precisions with_overrides(Precisions mix, const Value& spec) {
  mix = precision_settings().read(spec, mix);
  if (mix.kv == Precision::fp8_block || mix.kv == Precision::mxfp4_a8) {
    spec.at("kv").fail("this type is for weights; a KV cache is bf16, fp16, fp8, int8 or nvfp4");
  }
  return mix;
}

}  // namespace

setting::Type<Precisions> checkpoint_type() {
  const auto read = [](const Value& spec) {
    if (!spec.is_map()) return uniform_mix(read_precision(spec));
    return with_overrides(uniform_mix(read_precision(spec.at("weights"))), spec);
  };
  return {read, precision_settings().type().write, schema::ref("precision")};
}

Precisions load_precisions(const Value& spec, const Model& model) {
  const Precisions own = model.checkpoints.empty() ? Precisions() : model.checkpoints.front();
  if (spec.is_null()) return own;
  if (!spec.is_map()) return published_mix(model, read_precision(spec));
  // `--set precision.kv=fp8` over `precision: nvfp4` leaves the name under `preset`.
  Value fields = spec;
  fields.erase("preset");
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
