#include "sim/plan/engines/condition.hpp"

namespace rackcast {

bool Condition::holds_for(const EngineCase& server) const {
  const EngineUse& use = server.use;
  return (scheduler.empty() || scheduler == server.scheduler) && server.release >= release_from &&
         (!release_before || server.release < *release_before) &&
         server.gpu.memory >= memory_from && (vendor.empty() || vendor == server.gpu.vendor()) &&
         (architecture.empty() || architecture == server.gpu.architecture) &&
         use.stage_gpus >= gpus_from && (!two_pools || use.has_two_pools) &&
         (!cached_states || use.caches_states);
}

const Settings<Condition>& condition_settings() {
  using namespace setting;
  using C = Condition;
  static const Settings<C> table{
      {"scheduler", &C::scheduler, text(), "Applies to this scheduler"},
      {"release_from", &C::release_from, release_type(), "Applies from this release"},
      {"release_before", &C::release_before, release_type(), "Applies before this release"},
      {"memory_from", &C::memory_from, quantity<Bytes>("GiB"), "Applies from this much memory"},
      {"vendor", &C::vendor, text(), "Applies to nvidia's or to amd's GPUs"},
      {"architecture", &C::architecture, text(), "Applies to this family"},
      {"gpus_from", &C::gpus_from, whole(0, 1 << 20), "Applies from so many GPUs in a stage"},
      {"two_pools", &C::two_pools, flag(), "Applies only to prefill and decode pools"},
      {"cached_states", &C::cached_states, flag(),
       "Applies only to recurrent layers, unless prefix caching is turned off"}};
  return table;
}

const Settings<ConditionalKeys>& conditional_settings() {
  using namespace setting;
  static const Settings<ConditionalKeys> table =
      condition_settings().inside(&ConditionalKeys::condition) +
      Settings<ConditionalKeys>{{"defaults", &ConditionalKeys::defaults,
                                 unread(schema::ref("engine")), "Engine settings", required}};
  return table;
}

}  // namespace rackcast
