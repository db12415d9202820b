// A sizing as an Excel workbook.
#include <fmt/core.h>

#include <cmath>

#include "sim/report/size/size_report.hpp"
#include "sim/report/size/size_sections.hpp"
#include "sim/report/size/workbook/costs.hpp"
#include "sim/study/profile.hpp"

namespace rackcast {
namespace {

/// `sized` is the candidate or one of its services.
void write_service(CandidateColumn column, const SizedCandidate& candidate,
                   const SizedCandidate& sized, const Workload& workload) {
  // To the clock's nanosecond, as in the run's document.
  const auto p99_ms = [&](Metric metric) {
    const std::optional<Spread>& spread = sized.run->latency(metric);
    return spread ? Figure(std::round(spread->p99.value * 1e9) / 1e6) : Figure();
  };
  const Figure highest_rate =
      sized.highest_load ? scale_load(workload, *sized.highest_load).offered_rate() : Figure();
  column.heading("Simulated; changing these recomputes nothing");
  column.words("Fewest that meet the SLO", to_text(sized.minimum.system.deployment));
  column.words("Precision", sized.precision_text());
  column.words("Limit that sets the count", sized.limit);
  column.words("Timing", std::string(name_of(sized.run->standing)));
  column.number("GPUs to buy", candidate.purchase.equipment.gpus);
  column.number("Low end of the 80% band", candidate.low.gpus);
  column.number("High end of the 80% band",
                candidate.high ? Figure(candidate.high->gpus) : Figure());
  column.number("Time to first token, p99, ms", p99_ms(Metric::ttft), decimal_number);
  column.number("Time per output token, p99, ms", p99_ms(Metric::tpot), decimal_number);
  column.number("Highest load within the SLO, requests a second", highest_rate, decimal_number);
  column.number("Racks", candidate.racking.racks);
  std::vector<std::string> classes;
  const std::vector<std::string>& names = sized.run->outcome.metrics.class_names;
  for (std::size_t index = 0; index < names.size(); ++index) {
    for (const LimitCheck& check : sized.run->class_checks(index)) {
      if (check.observed)
        classes.push_back(
            fmt::format("{}: {}{}", names[index], to_text(check), check.met() ? "" : " (over)"));
    }
  }
  if (!classes.empty()) column.words("Each class against its limits", join(classes, "\n"));
}

void write_summary(Workbook& book, lxw_worksheet* sheet, const SizeResult& result) {
  worksheet_set_column(sheet, 0, 0, 22, nullptr);
  worksheet_set_column(sheet, 1, 1, 100, nullptr);
  int row = 0;
  const auto add = [&](const std::string& label, const std::string& text) {
    write_text(sheet, row, 0, label, book.format(CellLook::result));
    write_text(sheet, row++, 1, text, book.format(CellLook::prose));
  };
  const ScenarioSpec& scenario = result.scenario;
  add("Answer as sized", result.summary);
  if (result.has_named_services()) {
    for (const ServiceQuestion& service : result.services) {
      const ScenarioSpec& own = service.candidates.front().scenario;
      add(service.name, fmt::format("{}; {}; {}", own.system.model.name,
                                    service.deadline ? counted(own.workload.requests, "request")
                                                     : load_words(own.workload, 0),
                                    slo_words(own.slo)));
    }
  } else {
    add("Model", scenario.system.model.name);
    add("Load", load_words(scenario.workload, 0));
    add("Service level", slo_words(scenario.slo));
  }
  add("Method", fmt::format("Simulated, not measured, by rackcast {} with seed {}. Costs follow "
                            "the blue cells; the counts do not, so size again for another load. "
                            "A figure that needs a missing price reads \"unknown\".",
                            rackcast_version(), scenario.seed));
  for (const SizedCandidate& sized : result.candidates) {
    add(sized.name,
        sized.feasible() ? "Prices: " + sized.prices.source : "Ruled out: " + sized.reason);
  }
  for (const std::string& line : trace_lines(scenario.workload)) add("Trace", line);
  for (const Warning& warning : result.warnings) add("Warning", warning.text);
}

}  // namespace

std::string size_xlsx(const SizeResult& result) {
  Workbook book(result.options.currency == dollars_code);
  write_summary(book, book.sheet("Summary"), result);
  const int years = static_cast<int>(result.options.years.size());
  lxw_worksheet* plan = years > 0 ? book.sheet("Plan") : nullptr;
  lxw_worksheet* costs = book.sheet("Costs");
  lxw_worksheet* service = book.sheet("Service");
  int columns = 0;
  int service_columns = 0;
  for (const SizedCandidate& sized : result.candidates) {
    if (!sized.found()) continue;
    const auto first_year = plan != nullptr
                                ? std::optional(CandidateColumn{book, plan, 1 + columns * years})
                                : std::nullopt;
    write_costs({book, costs, ++columns, sized.name, 0, plan != nullptr ? "Costs!" : ""},
                first_year, sized, result.options);
    for (const SizedCandidate& part : parts_of(sized)) {
      write_service({book, service, ++service_columns,
                     sized.name + (part.service.empty() ? "" : ", " + part.service)},
                    sized, part, result.scenario.workload);
    }
  }
  for (lxw_worksheet* sheet : {plan, costs, service}) {
    if (sheet == nullptr) continue;
    worksheet_set_column(sheet, 0, 0, 48, nullptr);
    worksheet_set_column(sheet, 1, std::max({service_columns, columns * years, 1}), 20, nullptr);
    worksheet_freeze_panes(sheet, 1, 1);
    worksheet_fit_to_pages(sheet, 1, 0);
  }
  return book.bytes();
}

}  // namespace rackcast
