// The page for bidders.
#include <fmt/core.h>

#include <cmath>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/report/run/sections.hpp"
#include "sim/report/size/size_report.hpp"
#include "sim/report/size/size_sections.hpp"
#include "sim/study/size/question/load_sample.hpp"

namespace rackcast {
namespace {

std::string arrival_words(const Workload& workload, const LoadSample& sample) {
  if (workload.is_batch()) return "All requests are there at the start.";
  if (workload.concurrency)
    return "Each user sends a request when their last one has been answered, and any pause is "
           "over.";
  if (workload.keeps_trace_times()) {
    return fmt::format(
        "Requests arrive as in a trace of {}, which the buyer supplies for the tests{}.",
        to_text(workload.cycle().value().length),
        sample.peak_ratio ? fmt::format("; its busiest minute has {} times the mean rate",
                                        amount_text(sample.peak_ratio))
                          : "");
  }
  const Arrivals& arrivals = workload.arrivals;
  if (arrivals.kind == Arrivals::Kind::uniform) return "Requests arrive evenly spaced.";
  return arrivals.burstiness == 1
             ? "Requests arrive at random, as a Poisson process."
             : fmt::format("The gaps between requests follow a gamma distribution of shape {}.",
                           number_text(arrivals.burstiness));
}

void add_schedule(const Workload& workload, double growth, Page& page) {
  const std::vector<RatePhase>& schedule = workload.arrivals.schedule;
  if (schedule.empty()) return;
  const double factor = (1 + growth) * workload.offered_rate().value() *
                        cycle_length(schedule).value / cycle_requests(schedule);
  CellRows rows{{"From", "For", "Requests a second"}};
  for (Duration start; const RatePhase& phase : schedule) {
    rows.push_back(
        {start > Duration() ? to_text(start) : "the start", to_text(phase.length),
         amount_text(factor * phase.rate) +
             (phase.final_rate == phase.rate ? ""
                                             : " to " + amount_text(factor * phase.final_rate))});
    start += phase.length;
  }
  page.table(rows);
}

void add_lengths(const Workload& workload, const LoadSample& sample, Page& page) {
  CellRows rows{
      {"Tokens", workload.class_names.empty() ? "" : "Of requests", "p10", "p50", "p90", "p99"}};
  for (std::size_t index = 0; index < sample.classes.size(); ++index) {
    const LoadSample::Class& own = sample.classes[index];
    if (own.input_tokens.count() == 0) continue;
    const std::string of = workload.class_names.empty() ? "" : " of " + workload.class_names[index];
    const double share =
        static_cast<double>(own.input_tokens.count()) / static_cast<double>(sample.requests);
    for (const auto& [name, tokens] :
         {std::pair("Prompts", &own.input_tokens), {"Replies", &own.output_tokens}}) {
      rows.push_back({name + of, of.empty() ? "" : percent_text(share)});
      for (const double quantile : {0.1, 0.5, 0.9, 0.99})
        rows.back().push_back(amount_text(std::round(to_digits(tokens->quantile(quantile), 3))));
    }
  }
  page.table(rows);
}

void add_workload(const std::string& name, const ScenarioSpec& scenario, double growth,
                  Page& page) {
  const Workload& workload = scenario.workload;
  const Model& model = scenario.system.model;
  const LoadSample sample = sample_load(workload);
  page.subheading(name);
  std::vector<std::string> facts{
      fmt::format("The model is {}, with {} parameters. A request has up to {} tokens in all.",
                  model.name, parameter_text(parameters(model)),
                  amount_text(std::min(workload.longest_request(), model.max_context))),
      arrival_words(workload, sample)};
  if (growth > 0 && !workload.is_batch())
    facts.push_back(fmt::format("Today's load is {}; the requirement allows for {} growth.",
                                load_words(workload, 0), percent_text(growth)));
  if (workload.mean_turns() > 1)
    facts.push_back(
        fmt::format("A conversation has {} turns on average.", amount_text(workload.mean_turns())));
  if (const Duration pause = workload.mean_think_time(); pause > Duration())
    facts.push_back(fmt::format("A user pauses for {} on average after a reply.", to_text(pause)));
  facts.push_back(
      sample.repeated_share > 0
          ? fmt::format(
                "{} of prompt tokens repeat an earlier request's, and may be served from a cache.",
                percent_text(sample.repeated_share))
          : "Prompts share no prefix.");
  if (const Images& images = workload.images; images.count > 0)
    facts.push_back(fmt::format("Each request has {} of {} by {} pixels, counted in its prompt.",
                                counted(images.count, "image"), images.width, images.height));
  page.bullets(facts);
  add_lengths(workload, sample, page);
  add_schedule(workload, growth, page);
  if (workload.replay || workload.is_batch()) return;
  page.note(workload.arrivals.schedule.empty() ? "In full, as the workload of a rackcast scenario:"
                                               : "In full, as the workload of a rackcast scenario, "
                                                 "which scales the schedule to the mean rate:");
  page.listing(to_yaml(describe(scale_load(without_length(workload), 1 + growth))));
}

void add_method(Page& page) {
  page.heading("How to measure");
  std::vector<std::string> steps;
  const auto add = [&](const char* step) { steps.emplace_back(step); };
  add("Measure at the client, through the system's own router, with replies streamed.");
  add("Time to first token runs from sending a request to its first token. Time per output token "
      "is the rest of the reply's time over its later tokens. The gap between tokens is that "
      "between two streamed chunks.");
  add("Send each request when the workload says, however far behind the system is. Hold each reply "
      "to its stated length.");
  add("Use real text, and no more repeated prefixes than the workload has.");
  add("Warm the system up first, then count every request, with those that are refused or fail.");
  add("Hand over a table with a row for each request, and the columns arrival_s, input_tokens, "
      "output_tokens, ttft_ms, e2e_ms and status. Add class where the workload has classes, and "
      "nodes_down where nodes are out of service.");
  add("Run the load test and the evaluations on the same checkpoint, formats and settings.");
  page.bullets(std::move(steps));
}

void add_tests(const SizingOptions& options, Page& page) {
  CellRows rows{{"", "Test", "Passes if"}};
  const auto add = [&](const std::string& test, const std::string& condition) {
    rows.push_back({fmt::format("T{}", rows.size()), test, condition});
  };
  add("Load test",
      "The service level holds at 95% or more of the stated load and length, and the queue does "
      "not grow.");
  if (options.nodes_down > 0 || options.availability)
    add("Load test with nodes out of service",
        "The same holds with as many nodes switched off as may be out of service. The buyer "
        "chooses them.");
  add("Quality",
      fmt::format("Each evaluation gives {}% or more of the published checkpoint's score.",
                  number_text(100 * options.quality)));
  add("Matrix products",
      "Every accelerator reaches the guaranteed rate on a bf16 product of 8,192 cubed.");
  add("All-reduce",
      "The guaranteed bus bandwidth is reached at 1 GiB on one node, on two, and on about 15% of "
      "the nodes, with no wrong result.");
  add("Expert exchange",
      "Where the design spreads experts over accelerators, an all-to-all of 256 MiB for each "
      "reaches the guaranteed bus bandwidth.");
  page.heading("Acceptance tests");
  page.table(rows);
}

void add_reply_form(const CellRows& requirements, const std::vector<std::string>& services,
                    Page& page) {
  page.chapter("Form for the reply");
  CellRows design{{"The offer", "Answer"}};
  for (const char* item :
       {"Bidder and contact", "Accelerator, and its memory",
        "Accelerators, nodes and racks, with spares", "Scale-up domain",
        "Network cards, switches and oversubscription",
        "Power at the peak, in all and for each rack", "Serving software, release and layout",
        "Number formats of weights, activations and KV cache", "Delivery date",
        "Cost to buy or to rent, with currency and term", "Support and licences for each year"})
    design.push_back({item, ""});
  page.form(design);
  CellRows figures{{"Guaranteed figure", "Answer", "Measured or projected"}};
  for (const std::string& limit : services) figures.push_back({limit, "", ""});
  for (const char* item :
       {"Share of the published checkpoint's score",
        "Matrix-product rate of one accelerator, TFLOPS",
        "All-reduce bus bandwidth on one node, GB/s", "The same on two nodes",
        "The same on 15% of the nodes", "All-to-all bus bandwidth, if experts are spread"})
    figures.push_back({item, "", ""});
  page.form(figures);
  CellRows compliance{{"Requirement", "Met, or how the bid departs from it"}};
  for (const std::vector<std::string>& row : std::span(requirements).subspan(1))
    compliance.push_back({row[0] + " " + row[1], ""});
  page.form(compliance);
}

}  // namespace

Page rfp_page(const SizeResult& result) {
  std::vector<std::pair<std::string, const ScenarioSpec*>> services;
  services.reserve(result.services.size() + 1);
  for (const ServiceQuestion& service : result.services)
    services.emplace_back(service.name, &service.candidates.front().scenario);
  if (services.empty()) services.emplace_back("", &result.scenario);
  std::vector<std::string> models;
  std::vector<std::string> limits;
  for (const auto& [name, scenario] : services) {
    if (std::ranges::count(models, scenario->system.model.name) == 0)
      models.push_back(scenario->system.model.name);
    const std::string of = name.empty() ? "" : " of " + name;
    limits.push_back("Highest load within the service level" + of);
    for (const Limit& limit : scenario->slo.limits)
      limits.push_back(fmt::format("At the stated load{}, {}", of, limit_words(limit)));
  }
  Page page;
  page.title("Request for proposals", "A system to serve " + join(models, ", "));
  page.answer(
      "The buyer asks for a delivered service, not for particular hardware. Any design that meets "
      "these requirements may bid, and payment follows the tests below.");
  const CellRows requirements = requirement_rows(result);
  page.heading("Requirements");
  page.table(requirements);
  page.heading("Workload");
  for (const auto& [name, scenario] : services)
    add_workload(name, *scenario, result.options.growth, page);
  add_method(page);
  add_tests(result.options, page);
  add_reply_form(requirements, limits, page);
  return page;
}

}  // namespace rackcast
