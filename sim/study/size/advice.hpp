// Whether GPUs are starved, and what would do instead of more of them.
#pragma once

#include "sim/study/size/purchase.hpp"

namespace rackcast {

/// A list of {cause, share, text}: where GPU time goes without doing arithmetic, worst first.
Value starvation(const RunResult& result, const System& system);

/// A list of {change, layout, gpus, text}: the lower precisions with which fewer GPUs would do.
Value remedies(const Candidate& candidate, const SizingOptions& options, const Sizing& sizing);

/// The scenario's own cluster: whether it meets the SLO, its highest load, and how far another
/// layout or precision would raise that, all with the options' nodes down.
Value review_present(const Candidate& present, const SizingOptions& options);

/// {factor, requests_per_s, concurrency, output_tokens_per_s} of the workload at this load, or
/// null.
Value describe_load(const Workload& workload, const std::optional<double>& load);

}  // namespace rackcast
