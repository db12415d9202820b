#include "sim/study/measure/serving/soundness.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <cmath>

#include "base/text.hpp"

namespace rackcast {
namespace {

/// A step reads at least the weights that one token uses, in their narrowest type. The embedding is
/// not read, so a margin is left.
Duration least_token_time(const ServingRun& run) {
  constexpr double read_share = 0.7;
  const System& system = run.scenario->system;
  const Pool& pool = run.plan->pools.back();
  Bytes value(2);
  for (const auto& part : layer_parts)
    value = std::min(value, bytes_per_value(system.precisions.*part.second));
  return value * (read_share * active_parameters(system.model)) /
         (pool.gpu.memory_bandwidth * pool.layout.stage_gpus()) /
         pool.engine.speculation.tokens_per_step();
}

/// "llama" of "llama-3.1-8b".
std::string family_word(std::string_view preset) {
  return std::string(preset.substr(0, preset.find_first_not_of("abcdefghijklmnopqrstuvwxyz")));
}

/// Whether the name gives sizes, such as 70B or A3B, and none is near the model's.
bool names_another_size(const std::string& name, const Model& model) {
  constexpr double rounding = 1.2;
  static const RE2 size(R"((?:^|[^a-z0-9.])a?(\d+(?:\.\d+)?)b(?:$|[^a-z0-9]))");
  double billions = 0;
  if (!RE2::PartialMatch(name, size, &billions)) return false;
  const auto is_near = [&](double count) {
    return std::abs(std::log(1e9 * billions / count)) < std::log(rounding);
  };
  // A name may count a vision tower, or leave out the embeddings.
  const double embeddings = 2.0 * model.hidden * model.vocabulary;
  return !is_near(parameters(model)) && !is_near(parameters(model) + model.encoder_parameters) &&
         !is_near(parameters(model) - embeddings) && !is_near(active_parameters(model));
}

}  // namespace

std::string why_unfit(const ServingRun& run) {
  if (!run.plan) return run.reason;
  if (!run.has_measurement()) return "it has no measured ttft_ms, tpot_ms or e2e_ms";
  if (run.has_impossible_time) return "one of its times is below zero";
  if (run.ttft && run.e2e && *run.e2e < *run.ttft) return "its e2e_ms is under its ttft_ms";
  if (const auto& tpot = run.tpot ? run.tpot : run.tpot_median;
      tpot && *tpot < least_token_time(run)) {
    return "its TPOT is shorter than reading the model's weights takes; check its unit, the "
           "precision and the layout, and state any speculation";
  }
  return "";
}

std::optional<std::string_view> preset_named(const std::string& served) {
  std::string name = folded_name(served.substr(served.find_last_of('/') + 1));
  if (constexpr std::string_view maker = "meta"; name.starts_with(maker))
    name.erase(0, maker.size());
  if (constexpr std::string_view tuning = "instruct"; name.ends_with(tuning))
    name.resize(name.size() - tuning.size());
  for (const std::string_view preset : names_in(model_presets())) {
    if (folded_name(preset) == name) return preset;
  }
  return std::nullopt;
}

std::string model_mismatch(const std::string& served, const Model& model) {
  std::string_view path = served;
  while (path.ends_with('/')) path.remove_suffix(1);
  const std::string name = lower_case(path.substr(path.find_last_of('/') + 1));
  if (name.empty() || folded_name(name) == folded_name(model.name) ||
      folded_name(served) == folded_name(model.name))
    return "";
  bool differs = names_another_size(name, model);
  if (const auto preset = preset_named(served)) {
    differs = std::abs(parameters(load_model(*preset)) / parameters(model) - 1) > 0.005;
  } else if (find_embedded(model_presets(), model.name) &&
             name.find(family_word(model.name)) == std::string::npos) {
    differs =
        differs || std::ranges::any_of(names_in(model_presets()), [&](std::string_view other) {
          return name.find(family_word(other)) != std::string::npos;
        });
  }
  if (!differs) return "";
  return fmt::format(
      "the server's model was {}, but the scenario's is {}; give the scenario that model, or if "
      "they "
      "are the same, give its model that `name`",
      in_quotes(served), model.name);
}

}  // namespace rackcast
