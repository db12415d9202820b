// A scenario file, read and checked.
#pragma once

#include <span>
#include <string>

#include "sim/plan/plan.hpp"
#include "sim/serving/metrics/slo.hpp"
#include "sim/workload/workload.hpp"

namespace rackcast {

inline constexpr int scenario_format = 1;

struct Scenario {
  Value document;  ///< As written, with the overrides; `sweep` and `size` read their own keys here.
  System system;
  Workload workload;
  Slo slo;
  std::uint64_t seed = 1;
};

std::span<const std::string_view> scenario_keys();

/// Applies "key.path=value" overrides, whose values are YAML.
void apply_overrides(Value& document, std::span<const std::string> overrides);
/// A file's document under the overrides, with its top-level keys and its format checked.
Value load_scenario_document(const std::string& path, std::span<const std::string> overrides = {});

/// Parts that read the same in `similar` are taken from it instead of being loaded again.
Scenario load_scenario(const Value& document, const Scenario* similar = nullptr);

/// The scenario as understood, with every default filled in. It loads again to the same scenario.
Value describe(const Scenario& scenario);

Plan make_plan(const Scenario& scenario);

}  // namespace rackcast
