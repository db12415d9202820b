// Inputs as dotted keys, and what differs between two sets of them.
#pragma once

#include "sim/study/scenario_spec.hpp"

namespace rackcast {

/// The scenario as understood, as one map from dotted keys to scalars. It has no folder and no
/// host: a file stands as its name, and a long list as its length and a hash.
Value flat_inputs(const ScenarioSpec& scenario);
/// One entry for each scalar or list of a map, under its dotted key.
Value flattened(const Value& map);

/// A side that lacks the key is null.
struct InputDifference {
  std::string key;
  Value before;
  Value after;
};
std::vector<InputDifference> differences(const Value& flat_before, const Value& flat_after);

/// As a scenario's `deployment` takes it.
Value deployment_document(const Deployment& deployment);
/// The scenario keys, with their new values, that turn one deployment into the other.
Value changes_between(const Deployment& before, const Deployment& after);
/// "deployment.tp=4", as `--set` takes each of such a map.
std::vector<std::string> assignments_of(const Value& changes);
/// Those with commas between them.
std::string changes_text(const Value& changes);
/// What its pools change of the engine: "max_batch_tokens=2048", or nothing.
std::string engine_changes_text(const Deployment& deployment);

}  // namespace rackcast
