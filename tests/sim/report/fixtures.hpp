// Small studies for the report tests, under names that would be markup or a formula if they could.
#pragma once

#include "sim/report/size/size_report.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {

inline constexpr const char* markup_name = "=1+1</title><b id=injected>\"'&amp;";

inline Value small_report_scenario() {
  Value document = yaml(R"(
    model: {preset: llama-3.1-8b}
    workload: {rate: 20, requests: 100, input_tokens: {min: 500, max: 1500}, output_tokens: 16}
    slo: {ttft: {p90: 300 ms}, tpot: {p90: 40 ms}})");
  document.set_path("model.name", markup_name);
  return document;
}

/// One candidate priced from quotes, one rented, and one without any price.
inline Value small_sizing_scenario() {
  Value candidates = yaml(R"(
    - cluster: hgx-h100
      prices: {server: 250k USD, nic: 1200 USD, switch: 30k USD, hosting: 150 USD/kW/month,
               electricity: 0.1 USD/kWh, licences: 500 USD/year, rent: 3 USD/h}
    - {cluster: hgx-h200, prices: {basis: rent}})");
  candidates.push(Value::map({{"name", markup_name}, {"cluster", "hgx-h20"}}));
  return small_report_scenario()
      .set("candidates", candidates)
      .set("sizing", yaml("{tp: [1], pp: [1], cp: [1], pools: 1, seeds: 1, max_requests: 200, "
                          "nodes_down: 1, utilisation: 50%}"));
}

inline const SizeResult& small_sizing() {
  static const SizeResult result = answer(load_question(small_sizing_scenario()));
  return result;
}

}  // namespace rackcast::testing
