// When a rule of an engine's data files applies.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/settings.hpp"
#include "sim/plan/engines/release.hpp"
#include "topologies/accelerator.hpp"

namespace rackcast {

/// What an engine is asked to serve, as far as its defaults depend on it.
struct EngineUse {
  int stage_gpus = 1;
  bool has_two_pools = false;
  bool caches_states = false;  ///< The model has recurrent layers, and prefix caching is not off.
};

struct EngineCase {
  std::string_view scheduler;
  Release release;
  const Accelerator& gpu;
  EngineUse use;
};

/// Whatever is left unset always holds.
struct Condition {
  std::string scheduler;
  Release release_from;
  std::optional<Release> release_before;
  Bytes memory_from;
  std::string vendor;
  std::string architecture;
  int gpus_from = 0;
  bool two_pools = false;
  bool cached_states = false;

  bool holds_for(const EngineCase& server) const;
};

/// A condition, and the keys that apply where it holds.
struct ConditionalKeys {
  Condition condition;
  Value defaults;

  bool holds_for(const EngineCase& server) const { return condition.holds_for(server); }
};

const Settings<Condition>& condition_settings();
const Settings<ConditionalKeys>& conditional_settings();

}  // namespace rackcast
