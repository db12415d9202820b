// The scenario that a sizing hands back.
#include "sim/study/scenario_files.hpp"
#include "sim/study/size/question.hpp"

namespace rackcast {
namespace {

Value deployment_document(const Deployment& deployment) {
  Value map;
  for (const PoolSpec& spec : deployment.pools) {
    Value pool = describe(spec.layout);
    if (!spec.engine.is_null()) pool.set("engine", spec.engine);
    if (!spec.gpu.is_null()) pool.set("gpu", spec.gpu);
    if (deployment.pools.size() > 1) {
      map.set(name_of(spec.phase), pool);
    } else {
      map = spec.phase == Phase::both ? pool : pool.set("phase", name_of(spec.phase));
    }
  }
  if (deployment.router != RouterKind::least_load) map.set("router", name_of(deployment.router));
  return map;
}

}  // namespace

Value sized_document(const ScenarioSpec& scenario) {
  Value document = Value::map({{"format", scenario_format}});
  for (const char* key : {"name", "model", "precision", "cluster", "profile", "engine"}) {
    if (const Value* given = scenario.document.find(key)) document.set(key, *given);
  }
  if (!profile_misfit(scenario.system).empty()) document.erase("profile");
  Value workload = describe(scenario.workload);
  if (const Value* trace = scenario.document.find_path("workload.trace"))
    workload.set("trace", *trace);
  return without_private_parts(
      document.set("deployment", deployment_document(scenario.system.deployment))
          .set("workload", workload)
          .set("slo", describe(scenario.slo))
          .set("seed", scenario.seed));
}

}  // namespace rackcast
