// The longer sections of a sizing's page.
#pragma once

#include "sim/report/page.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {

/// "12 requests a second", under `growth`.
std::string load_words(const Workload& workload, double growth);
/// "time to first token (p99) within 2 s and ..."
std::string slo_words(const Slo& slo);

/// "owned, from quotes"
std::string cost_basis_words(const SizedCandidate& one);

/// Those for which a deployment was found: the winner, then by cost.
using ShownCandidates = std::vector<const SizedCandidate*>;
void add_money_section(const ShownCandidates& shown, Page& page);
void add_count_section(const ShownCandidates& shown, Page& page);
/// For vendors: requirements that name none of them, and the acceptance tests.
void add_rfp_section(const SizeResult& result, Page& page);

}  // namespace rackcast
