// The requirements of an RFP, and the part of a sizing report that shows them to the buyer.
#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/run/sections.hpp"
#include "sim/report/size/size_sections.hpp"
#include "sim/study/measure/acceptance/acceptance.hpp"

namespace rackcast {
namespace {

using AddRequirement = std::function<void(const std::string& subject, const std::string& text)>;

void add_service_requirements(const ScenarioSpec& scenario, const ServiceQuestion& service,
                              const SizingOptions& options, const AddRequirement& add) {
  const Workload& workload = scenario.workload;
  const Slo& slo = scenario.slo;
  const std::string of = service.name.empty() ? "" : " of " + service.name;
  const std::string lengths = fmt::format(
      "with prompts of {} and replies of {} tokens on average, distributed as its workload says",
      amount_text(workload.mean_input_tokens()), amount_text(workload.mean_output_tokens()));
  if (service.deadline) {
    add("Load" + of,
        fmt::format(
            "Beside the other services, the system shall complete {} of {} in every {}, {}.",
            counted(std::round(static_cast<double>(workload.requests) * (1 + options.growth)),
                    "request"),
            scenario.system.model.name, to_text(*service.deadline), lengths));
    return;
  }
  add("Load" + of, fmt::format("The system shall serve {} at {}{}, {}.", scenario.system.model.name,
                               load_words(workload, options.growth),
                               workload.keeps_trace_times() || !workload.arrivals.schedule.empty()
                                   ? " on average and through its peaks"
                                   : "",
                               lengths));
  const double minutes = std::ceil(load_test_length(workload).value / 60);
  add("Service level" + of,
      fmt::format(
          "At that load it shall keep {}{}, with no growing queue, for at least {} minutes. At "
          "most {} of requests may be refused or fail.",
          slo_words(slo),
          !slo.window                ? ", also at the load's peaks"
          : slo.window == Slo::whole ? ""
                                     : ", in every " + to_text(*slo.window),
          minutes == 10 ? "ten" : amount_text(minutes), percent_text(slo.rejections_allowed())));
}

CellRows floor_rows(const std::vector<AcceptanceTests>& candidates) {
  CellRows rows{{"For a bid like", "Test", "At least", "Predicted", "Basis"}};
  for (const AcceptanceTests& tests : candidates) {
    std::string name = tests.cluster;
    const auto add = [&](const std::string& test, const RateFloor& floor, const char* unit) {
      rows.push_back({std::exchange(name, ""), test, amount_text(floor.least) + unit,
                      amount_text(floor.predicted) + unit, std::string(name_of(floor.standing))});
    };
    for (const GemmFloor& floor : tests.gemm) {
      add(fmt::format(
              "{} matrix product, {}", name_of(floor.dtype),
              floor.side ? fmt::format("{} cubed, on every GPU", *floor.side) : "best shape"),
          floor, " TFLOPS");
    }
    const auto add_each = [&](const char* test, const std::vector<BusFloor>& floors) {
      for (const BusFloor& floor : floors) {
        add(fmt::format("{}, {} in {}", test, counted(floor.gpus, "GPU"),
                        counted(floor.nodes, "node")),
            floor, " GB/s");
      }
    };
    add_each("all-reduce of 1 GiB", tests.all_reduce);
    add_each("expert exchange of 256 MiB a GPU", tests.exchange);
  }
  return rows;
}

}  // namespace

std::string load_words(const Workload& workload, double growth) {
  if (const Figure clients = workload.concurrency)
    return counted(std::round(*clients * (1 + growth)), "concurrent user");
  if (const Figure rate = workload.offered_rate())
    return counted(*rate * (1 + growth), "request") + " a second";
  return "the load of the trace";
}

std::string slo_words(const Slo& slo) {
  std::vector<std::string> limits;
  limits.reserve(slo.limits.size());
  for (const Limit& limit : slo.limits)
    limits.push_back(limit_words(limit) + " within " + to_text(limit.limit));
  return join(limits, " and ");
}

CellRows requirement_rows(const SizeResult& result) {
  const SizingOptions& options = result.options;
  CellRows rows{{"", "Subject", "Requirement"}};
  const auto add = [&](const std::string& subject, const std::string& text) {
    rows.push_back({fmt::format("R{}", rows.size()), subject, text});
  };
  if (result.services.empty()) add_service_requirements(result.scenario, {}, options, add);
  for (const ServiceQuestion& service : result.services)
    add_service_requirements(service.candidates.front().scenario, service, options, add);
  const std::string served =
      rows.size() == 3 ? "R1 and R2" : fmt::format("R1 to R{}", rows.size() - 1);
  add("Quality",
      fmt::format(
          "A model that is quantised, or changed in any other way, shall keep {}% of the score "
          "that its published checkpoint gets on each of the buyer's evaluation sets.",
          number_text(100 * options.quality)));
  if (result.owned() != nullptr)
    add("Present cluster",
        "The system may use the buyer's present cluster, which the buyer describes on request.");
  if (!options.years.empty()) {
    std::vector<std::string> shares;
    shares.reserve(options.years.size());
    for (const double growth : options.years)
      shares.push_back(percent_text((1 + growth) / (1 + options.growth)));
    add("Delivery",
        "It may be delivered by the year, for " + join(shares, ", ") + " of that load in turn.");
  }
  if (const int down = options.nodes_down; down > 0)
    add("Failure",
        fmt::format("{} shall hold with {} out of service.", served, counted(down, "node")));
  if (const auto& availability = options.availability) {
    add("Availability", fmt::format("{} shall hold for {}% of the time, if each node fails {} a "
                                    "year and takes {} to repair.",
                                    served, number_text(100 * availability->target),
                                    counted(availability->failures_per_year, "time"),
                                    to_text(availability->repair_time)));
  }
  if (const Figure cap = options.power_cap_kw)
    add("Power",
        "It shall draw at most " + amount_text(cap) + " kW, with hosts, network and cooling.");
  if (const Figure cap = options.rack_kw)
    add("Racks", "No rack shall draw more than " + amount_text(cap) + " kW.");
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
      "Payment follows tests on the delivered system: a load test of " + served +
          ", also with any "
          "nodes that may be out of service, and measurements of the declared rates.");
  return rows;
}

void add_rfp_section(const SizeResult& result, Page& page) {
  page.chapter("Requirements for the RFP");
  page.paragraph(
      "These ask for a delivered service and name no vendor, so any design that meets them may "
      "bid. The option --rfp writes them as a page for bidders; this report is not for "
      "them.");
  page.table(requirement_rows(result));
  const std::vector<AcceptanceTests> tests = acceptance_tests(result);
  const CellRows floors = floor_rows(tests);
  if (floors.size() == 1) return;
  page.subheading("Acceptance tests");
  page.paragraph(
      "The service level is the test that counts. The floors below find a slow GPU or a miswired "
      "network, and show whether a bid's declared rates support this sizing. Each is 85% of the "
      "prediction, or 70% where that is not calibrated.");
  page.table(floors);
  const auto is_amd = [](const AcceptanceTests& bid) {
    return bid.scenario.system.cluster.gpu.is_amd();
  };
  if (!std::ranges::all_of(tests, is_amd)) {
    page.listing(
        "rackcast size SCENARIO --acceptance tests.yaml      # now\n"
        "mpirun rackcast-calibrate -o delivered/             # on the delivered NVIDIA cluster\n"
        "rackcast validate delivered/*.csv --accept tests.yaml");
  }
  if (std::ranges::none_of(tests, is_amd)) return;
  page.paragraph(
      "On AMD GPUs, give the logs of rccl-tests' all_reduce_perf and alltoall_perf, and a table of "
      "GEMM times in the layout of docs/measurements.md.");
  page.listing(
      "rackcast size SCENARIO --acceptance tests.yaml      # now\n"
      "rackcast validate *.log gemm.csv --accept tests.yaml");
}

}  // namespace rackcast
