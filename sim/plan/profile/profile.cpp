#include "sim/plan/profile/profile.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "comm/fit/calibration.hpp"
#include "kernels/tables/library.hpp"
#include "sim/plan/engines/engine.hpp"
#include "sim/plan/plan.hpp"

namespace rackcast {
namespace {

std::vector<std::string> contents_of(const Profile& profile) {
  std::vector<std::string> parts;
  if (const Value* gpus = profile.document.find_path("kernels.gpus")) {
    for (const auto& [name, sheet] : gpus->entries()) parts.push_back("the kernels of " + name);
  }
  if (profile.comm) {
    for (const std::string& gpu : profile.comm->gpus()) parts.push_back("the network of " + gpu);
  }
  for (const std::string_view engine : measured_engine_names()) {
    if (profile.document.or_null("engines").find(engine) != nullptr)
      parts.push_back(fmt::format("the timing of {}", engine));
  }
  return parts;
}

}  // namespace

Profile::Profile(Value content) : document(std::move(content)) {
  const Value* section = document.find("comm");
  if (section == nullptr) return;
  const Value* cluster = document.find("cluster");
  comm = std::make_shared<const CommCalibration>(
      *section, cluster != nullptr ? std::optional(load_cluster(*cluster)) : std::nullopt);
}

std::string profile_misfit(const System& system) {
  if (!system.profile) return "";
  const Profile& profile = *system.profile;
  if (profile.comm && profile.comm->applies_to(system.cluster)) return "";
  std::string runs;
  for (const PoolSpec& pool : system.deployment.pools) {
    const Accelerator gpu = system.gpu_of(pool);
    const std::string engine = EngineSpec(system.engine, pool.engine).load(gpu).kernels;
    if (kernels::has_tables_for(gpu, profile.document.or_null("kernels")) ||
        profile.document.or_null("engines").find(engine) != nullptr)
      return "";
    runs = fmt::format("{} on {} with {} links", engine, gpu.name,
                       name_of(system.cluster.scale_up.kind));
  }
  const std::vector<std::string> parts = contents_of(profile);
  return fmt::format(
      "applies to nothing here: it holds {}, and this runs {}; remove it, or fit one to this",
      parts.empty() ? "no measurements" : join(parts, " and "), runs);
}

}  // namespace rackcast
