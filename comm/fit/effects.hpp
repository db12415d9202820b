// What a site's measurements do to each operation that a simulation runs, for the report of a fit.
#pragma once

#include "base/settings/fitted_section.hpp"
#include "comm/fit/site.hpp"

namespace rackcast {

void add_effects(const ClusterSpec& spec, const Site& site, std::vector<ProfileEffect>& effects);

}  // namespace rackcast
