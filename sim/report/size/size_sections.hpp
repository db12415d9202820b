// The longer sections of a sizing's page.
#pragma once

#include "sim/report/figure_text.hpp"
#include "sim/report/page.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {

/// "12 requests a second", under `growth`.
std::string load_words(const Workload& workload, double growth);
/// "time to first token (p99) within 2 s and ..."
std::string slo_words(const Slo& slo);

inline std::string money_text(const SizedCandidate& one, Figure sum) {
  return money_text(sum, one.prices.currency);
}
/// "24 to 40", within the model's error band.
std::string gpu_range_words(const SizedCandidate& one);
/// "owned, from quotes"
std::string cost_basis_words(const SizedCandidate& one);

/// Those for which a deployment was found: the winner, then by cost.
using ShownCandidates = std::vector<const SizedCandidate*>;
void add_cost_chart(const SizeResult& result, const ShownCandidates& shown, Page& page);
void add_what_lost(const SizedCandidate& winner, Page& page);
void add_sensitivity(const SizeResult& result, const ShownCandidates& shown, Page& page);
void add_money_section(const ShownCandidates& shown, Page& page);
void add_count_section(const ShownCandidates& shown, const Workload& workload, Page& page);
/// The first page of a plan, for a reader in finance: what to buy and when, and the other
/// candidates.
void add_plan_section(const SizeResult& result, const ShownCandidates& shown, Page& page);
/// Which GPUs serve what, when, and what is hired.
void add_fleet_section(const SizedCandidate& one, Page& page);
/// What a bid must deliver. It follows from the question alone, and not from its answer.
CellRows requirement_rows(const SizeResult& result);
/// For the buyer: those requirements, and each candidate's acceptance tests.
void add_rfp_section(const SizeResult& result, Page& page);

}  // namespace rackcast
