// A sizing question that can be answered by hand.
#pragma once

#include "base/document.hpp"
#include "tests/sim/scenarios.hpp"

namespace rackcast::testing {

/// Each node serves 10 requests a second, and 34 arrive. A node costs $100,000, lasts four years
/// and takes $8,000 a year to run.
inline Value node_servers(const std::string& changes) {
  Value document = yaml(R"(
model: llama-3.1-8b
workload: {rate: 34, input_tokens: 10, output_tokens: 10}
slo: {ttft: {p90: 500 ms}}
candidates: [hgx-h200]
prices: {server: 100k USD, nic: 0 USD, switch: 0 USD, hosting: 0 USD/kW/month,
         electricity: 0 USD/kWh, licences: 1000 USD/year, depreciation_years: 4}
sizing: {tp: 8, pp: 1, cp: 1, pools: 1, max_batch_tokens: 2048, max_batch_size: 1, seeds: 1}
engine: {max_batch_size: 1, overlap_scheduling: false, )" +
                        fixed_steps(milliseconds(10)) + "}");
  document.merge(yaml(changes));
  return document;
}

}  // namespace rackcast::testing
