// A sizing as a page, as a row for each candidate, and as a workbook.
#pragma once

#include <string>

#include "sim/report/page.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {

/// Ordered for a reader in finance: the answer, the money, then the proof.
Page size_page(const SizeResult& result);
/// Of `describe_unfinished`.
Page unfinished_page(const Value& known);
/// The page, followed by the charts, the requirements for vendors and the appendix. A terminal
/// shows none of these, and they take time to draw for a large purchase.
std::string size_html(const SizeResult& result, const Value& scenario_document);
/// For bidders. It has nothing of the candidates, their prices or the answer.
Page rfp_page(const SizeResult& result);
std::string size_csv(const SizeResult& result);
/// The bytes of an Excel file whose costs are live formulas.
std::string size_xlsx(const SizeResult& result);

/// The purchase as a batch script and as manifests. Its launch has no obstacle.
std::string slurm_script(const SizedCandidate& sized);
std::string kubernetes_manifests(const SizedCandidate& sized);
/// One line on what they start, for a comment at their top.
std::string launch_title(const SizedCandidate& sized);

}  // namespace rackcast
