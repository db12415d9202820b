// The columns of a workbook whose costs are live formulas: a purchase's, and a plan's years.
#pragma once

#include "sim/report/size/workbook/sheet.hpp"
#include "sim/study/size/result.hpp"

namespace rackcast {

/// Writes the candidate's column of `costs`. With a plan it also gets a column of `plan` for each
/// year, from that one on, whose prices are those of the first.
void write_costs(CandidateColumn costs, std::optional<CandidateColumn> plan,
                 const SizedCandidate& sized, const SizingOptions& options);

}  // namespace rackcast
