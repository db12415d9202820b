// Whether GPUs are starved, and what would do instead of more of them.
#pragma once

#include "sim/study/size/result.hpp"

namespace rackcast {

/// The worst first.
std::vector<Starvation> starvation(const RunResult& result, const System& system);
std::vector<Remedy> remedies(const SizedCandidate& sized, const SizingOptions& options);
/// `options` are those that `for_present` gives.
/// Where a layout that only another engine starts needs clearly fewer GPUs, or is the only one that
/// meets the SLO.
std::vector<Remedy> other_engines(const SizedCandidate& sized, const SizingOptions& options);

PresentReview review_present(const Candidate& present, const SizingOptions& options);

/// "12 requests a second" or "40 clients", at this multiple of the workload's load.
std::string load_text(const Workload& workload, double load);

}  // namespace rackcast
