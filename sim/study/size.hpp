// The cheapest purchase among a scenario's candidates, and how firmly it wins. This header is
// public.
#pragma once

#include "base/progress.hpp"
#include "base/value.hpp"

namespace rackcast {

/// The document that `size --format json` prints. An infeasible candidate is an entry, not an
/// error. Its scenarios name files as `document` does.
Value size(const Value& document, const Progress& progress = {});

}  // namespace rackcast
