#include "topologies/gpu_identity.hpp"

#include <re2/re2.h>

#include "base/text.hpp"
#include "topologies/cluster_settings.hpp"

namespace rackcast {
namespace {

std::string identified(std::string_view name_or_id, std::string_view key) {
  const std::string given(trim(name_or_id));
  for (const Value& part : dump_facts().at("parts").items()) {
    const std::string pattern = "(?i)(NVIDIA |AMD )?(Instinct )?(" + part.at("is").as_text() + ")";
    if (RE2::FullMatch(given, pattern))
      return part.find(key) != nullptr ? part.at(key).as_text() : "";
  }
  return "";
}

}  // namespace

std::string gpu_preset_for(std::string_view name_or_id) { return identified(name_or_id, "gpu"); }

std::string cluster_preset_for(std::string_view name_or_id) {
  return identified(name_or_id, "cluster");
}

}  // namespace rackcast
