// The cheapest purchase among a scenario's candidates, and how firmly it wins.
#pragma once

#include "base/progress.hpp"
#include "base/value.hpp"

namespace rackcast {

inline constexpr int size_format = 1;

/// The document that `size --format json` prints. An infeasible candidate is an entry, not an
/// error. Its scenarios name files as the user did, so `relocated` must move them elsewhere.
Value size(const Value& document, const Progress& progress = {});

/// Whether a candidate is feasible or, with none listed, the present cluster sustains some load.
bool has_answer(const Value& result);

}  // namespace rackcast
