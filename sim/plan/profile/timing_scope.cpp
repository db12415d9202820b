#include "sim/plan/profile/timing_scope.hpp"

#include <fmt/core.h>

#include <cmath>

#include "sim/plan/plan.hpp"

namespace rackcast {
namespace {

/// How many of its three levels an entry names; 0 where it does not hold for `own`.
int narrowness(const Value& entry, const TimingScope& own) {
  entry.allow_keys({"gpu", "model", "parameters", "precision", "speculation", "layout", "timing",
                    "single_pool_error", "disaggregated_error"});
  if (entry.at("gpu").as_text() != own.gpu) return 0;
  if (entry.find("model") == nullptr) return 1;
  const bool same_model = (entry.at("model").as_text() == own.model && own.model != Model().name) ||
                          std::abs(entry.at("parameters").as_number(1) / own.parameters - 1) < 1e-4;
  if (!same_model || entry.at("precision").as_text() != own.precision ||
      entry.at("speculation").as_bool() != own.speculation)
    return 0;
  if (entry.find("layout") == nullptr) return 2;
  return entry.at("layout").as_text() == own.layout ? 3 : 0;
}

}  // namespace

TimingScope scope_of(const System& system, const PoolSpec& pool) {
  const Accelerator gpu = system.gpu_of(pool);
  const EngineSpec engine(system.engine, pool.engine);
  const Value* drafts = engine.map.find_path("speculation.draft_tokens");
  Layout replica = pool.layout;
  replica.replicas = 1;
  return {gpu.preset.empty() ? gpu.name : gpu.preset,
          system.model.name,
          std::round(parameters(system.model)),
          std::string(name_of(system.precisions.weights)),
          drafts != nullptr && drafts->as_number() > 0,
          (pool.phase == Phase::both ? "" : fmt::format("{} at ", name_of(pool.phase))) +
              to_text(replica)};
}

Value describe(const TimingScope& scope) {
  Value map = Value::map({{"gpu", scope.gpu}});
  if (scope.model.empty()) return map;
  map.set("model", scope.model).set("parameters", scope.parameters);
  map.set("precision", scope.precision).set("speculation", scope.speculation);
  return scope.layout.empty() ? map : map.set("layout", scope.layout);
}

std::string to_text(const TimingScope& scope) {
  if (scope.model.empty()) return "other models on " + scope.gpu;
  return fmt::format("{} in {}{} on {}{}{}", scope.model, scope.precision,
                     scope.speculation ? " with speculation" : "", scope.gpu,
                     scope.layout.empty() ? "" : ", ", scope.layout);
}

Value engine_fits_for(const System& system, const PoolSpec& pool) {
  const Value* section = system.profile ? system.profile->document.find("engines") : nullptr;
  Value fits;
  if (section == nullptr) return fits;
  const TimingScope own = scope_of(system, pool);
  for (const auto& [engine, entry] : section->entries()) {
    if (!entry.is_map() || engine == "bands") continue;
    Value fit = Value::map();
    for (const auto& [key, value] : entry.entries()) {
      if (key != "fitted_to") fit.set(key, value);
    }
    // A narrower entry is laid over a wider one.
    for (int level = 1; level <= 3 && entry.find("fitted_to") != nullptr; ++level) {
      const std::vector<Value>& scoped = entry.at("fitted_to").items();
      const auto found = std::ranges::find_if(
          scoped, [&](const Value& each) { return narrowness(each, own) == level; });
      if (found == scoped.end()) continue;
      fit.erase("variants");  // The entry's timing is whole.
      fit.merge(*found);
    }
    fits.set(engine, std::move(fit));
  }
  return fits;
}

}  // namespace rackcast
