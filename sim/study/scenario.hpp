// A scenario file, read and checked. This header is public.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/value.hpp"

namespace rackcast {

struct ScenarioSpec;

/// Cheap to copy, and safe to share between threads.
class Scenario {
 public:
  explicit Scenario(std::shared_ptr<const ScenarioSpec> spec) : spec_(std::move(spec)) {}
  const ScenarioSpec& spec() const { return *spec_; }

 private:
  std::shared_ptr<const ScenarioSpec> spec_;
};

/// A file's document under "key.path=value" overrides, with its top-level keys and format checked.
Value load_scenario_document(const std::string& path, std::span<const std::string> overrides = {});
/// Throws InputError.
Scenario load_scenario(const Value& document);
/// The scenario as understood, with every default filled in. It loads again to the same scenario.
Value describe(const Scenario& scenario);

}  // namespace rackcast
