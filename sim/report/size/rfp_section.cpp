#include "sim/report/size/rfp_section.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/run/sections.hpp"
#include "sim/study/measure/acceptance/acceptance.hpp"

namespace rackcast {
namespace {

CellRows requirement_rows(const Value& inputs) {
  CellRows rows{{"", "Subject", "Requirement"}};
  const auto add = [&](const std::string& subject, const std::string& text) {
    rows.push_back({fmt::format("R{}", rows.size()), subject, text});
  };
  add("Load", fmt::format("The system shall serve {} at {}, with prompts of {} and replies of {} "
                          "tokens on average, distributed as in the appendix.",
                          text_at(inputs, "model"),
                          load_words(inputs, figure_at(inputs, "growth").value_or(0)),
                          amount_text(figure_at(inputs, "mean_input_tokens")),
                          amount_text(figure_at(inputs, "mean_output_tokens"))));
  const double minutes = std::ceil(figure_at(inputs, "load_test_s").value_or(0) / 60);
  const std::string window = text_at(inputs, "window");
  add("Service level",
      fmt::format(
          "At that load it shall keep {}{}, with no growing queue, for at least {} minutes. At "
          "most {} of requests may be refused or fail.",
          slo_words(inputs),
          window == "whole" ? ""
          : window.empty()  ? ", also at the load's peaks"
                            : ", in every " + window,
          minutes == 10 ? "ten" : amount_text(minutes),
          percent_text(figure_at(inputs, "max_rejected"))));
  if (const Figure down = figure_at(inputs, "nodes_down"); down > 0)
    add("Failure",
        fmt::format("R1 and R2 shall hold with {} out of service.", counted(down, "node")));
  if (const Figure cap = figure_at(inputs, "power_cap_kw"))
    add("Power", fmt::format("It shall draw at most {} kW, with hosts, network and cooling.",
                             amount_text(cap)));
  if (const Figure cap = figure_at(inputs, "rack_power_kw"))
    add("Racks", fmt::format("No rack shall draw more than {} kW.", amount_text(cap)));
  add("Declared design",
      "The bid shall state the accelerators, nodes, racks, scale-up domain, NICs, oversubscription "
      "and power, and the serving engine and number format used.");
  add("Declared rates",
      "The bid shall guarantee a matrix-product rate for each accelerator, and an all-reduce bus "
      "bandwidth on one node, two nodes and about 15% of the nodes.");
  add("Evidence",
      "Every figure in the bid shall be marked as measured or projected, with the outputs and "
      "method behind it.");
  add("Acceptance",
      "Payment follows tests on the delivered system: a load test of R1 and R2, also with any "
      "nodes that may be out of service, and measurements "
      "of the declared rates.");
  return rows;
}

CellRows floor_rows(const Value& tests) {
  CellRows rows{{"For a bid like", "Test", "At least", "Predicted", "Basis"}};
  for (const Value& candidate : items_at(tests, "candidates")) {
    std::string name = text_at(candidate, "cluster");
    const auto add = [&](const std::string& test, const Value& floor, const std::string& key,
                         const std::string& unit) {
      const auto amount = [&](const char* kind) {
        return amount_text(figure_at(floor, kind + key)).append(unit);
      };
      rows.push_back({std::exchange(name, ""), test, amount("least_"), amount("predicted_"),
                      text_at(floor, "standing")});
    };
    for (const Value& floor : items_at(candidate, "gemm")) {
      const std::string side = text_at(floor, "side");
      add(text_at(floor, "dtype") + " matrix product, " +
              (side.empty() ? "best shape" : side + " cubed, on every GPU"),
          floor, "tflops", " TFLOPS");
    }
    for (const Value& floor : items_at(candidate, "all_reduce")) {
      add(fmt::format("all-reduce of 1 GiB, {} in {}", counted(figure_at(floor, "gpus"), "GPU"),
                      counted(figure_at(floor, "nodes"), "node")),
          floor, "bus_gb_per_s", " GB/s");
    }
  }
  return rows;
}

}  // namespace

std::string load_words(const Value& inputs, double growth) {
  if (const Figure clients = figure_at(inputs, "concurrency"))
    return counted(std::round(*clients * (1 + growth)), "concurrent user");
  if (const Figure rate = figure_at(inputs, "requests_per_s"))
    return counted(*rate * (1 + growth), "request") + " a second";
  return "the load of the trace";
}

std::string slo_words(const Value& inputs) {
  std::vector<std::string> limits;
  for (const Value& limit : items_at(inputs, "slo"))
    limits.push_back(limit_words(text_at(limit, "name")) + " within " +
                     ms_text(figure_at(limit, "limit_ms")));
  return join(limits, " and ");
}

void add_rfp_section(const Value& size_result, HtmlPage& page) {
  page.chapter("Requirements for the RFP");
  page.paragraph(
      "These ask for a delivered service and name no vendor, so any design that meets them may "
      "bid.");
  page.table(requirement_rows(size_result.at("inputs")), 0);
  const CellRows floors = floor_rows(acceptance_tests(size_result));
  if (floors.size() == 1) return;
  page.subheading("Acceptance tests");
  page.paragraph(
      "The service level is the test that counts. The floors below find a slow GPU or a miswired "
      "network, and show whether a bid's declared "
      "rates support this sizing. Each is 85% of the prediction, or 70% where that is not "
      "calibrated.");
  page.table(floors, 0);
  page.listing(
      "rackcast size SCENARIO --acceptance tests.yaml      # now\n"
      "mpirun rackcast-calibrate -o delivered/             # on the delivered cluster\n"
      "rackcast validate delivered/*.csv --accept tests.yaml");
}

}  // namespace rackcast
