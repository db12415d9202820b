#include "sim/report/size/size_report.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "sim/report/text_table.hpp"
#include "sim/study/size/nodes_down.hpp"

namespace rackcast {
namespace {

/// Three digits, or a whole number with commas.
std::string size_figure(const Value& map, std::string_view path, double scale = 1) {
  const Value* value = map.find_path(path);
  if (value == nullptr) return "-";
  if (!value->is_number()) return value->as_text();
  const double number = value->as_number() * scale;
  return number >= 100 ? with_commas(std::round(number)) : number_text(number, 3);
}

std::string size_line(std::string_view label, const std::string& text) {
  return fmt::format("  {:<11} {}\n", label, printable(text));
}

std::string size_load_text(const Value& load) {
  if (load.find("concurrency") != nullptr) return size_figure(load, "concurrency") + " clients";
  return load.find("requests_per_s") != nullptr
             ? size_figure(load, "requests_per_s") + " requests/s"
             : "all requests at once";
}

std::string size_inputs_text(const Value& inputs) {
  std::vector<std::string> limits;
  for (const Value& limit : inputs.at("slo").items())
    limits.push_back(
        fmt::format("{} within {} ms", limit.at("name").as_text(), size_figure(limit, "limit_ms")));
  const auto figure = [&](std::string_view path, double scale = 1) {
    return size_figure(inputs, path, scale);
  };
  const std::string runs = fmt::format(
      "{}, on {} seed{}",
      inputs.find("trace") != nullptr ? "the whole trace" : "runs until they are steady",
      figure("seeds"), figure("seeds") == "1" ? "" : "s");
  std::string trace;
  for (const Value& line : inputs.at("trace_summary").items())
    trace += size_line("", line.as_text());
  return "\nInputs\n" + size_line("Model", figure("model")) +
         size_line("Load",
                   fmt::format("{}{}; {} tokens in and {} out on average", size_load_text(inputs),
                               inputs.find("trace") != nullptr ? " from " + figure("trace") : "",
                               figure("mean_input_tokens"), figure("mean_output_tokens"))) +
         trace + size_line("SLO", join(limits, ", ")) +
         size_line("Margins",
                   fmt::format("growth {}%, headroom {}%, nodes down {}; utilisation {}%",
                               figure("growth", 100), figure("headroom", 100), figure("nodes_down"),
                               figure("utilisation", 100))) +
         size_line("Judged on", runs);
}

std::string size_range_text(const Value& candidate) {
  if (candidate.find("range") == nullptr) return "-";
  const bool bounded = candidate.find_path("range.high_gpus") != nullptr;
  return size_figure(candidate, "range.low_gpus") +
         (bounded ? "-" + size_figure(candidate, "range.high_gpus") : "-?");
}

std::string size_overview_text(const Value& result) {
  std::vector<std::vector<std::string>> rows{
      {"candidate", "nodes", "GPUs", "80% range", "USD/year", "USD/M output", "kW", "set by", ""}};
  for (const Value& candidate : result.at("candidates").items()) {
    const auto figure = [&](std::string_view path) { return size_figure(candidate, path); };
    const bool wins =
        result.find("winner") != nullptr && figure("cluster") == result.at("winner").as_text();
    rows.push_back({figure("cluster"), figure("nodes"), figure("gpus"), size_range_text(candidate),
                    figure("cost.usd_per_year"), figure("usd_per_million_output_tokens"),
                    figure("power.kw"), figure("limit.name"),
                    wins                                 ? "cheapest"
                    : candidate.at("feasible").as_bool() ? ""
                                                         : "infeasible"});
  }
  return "\n" + text_table(rows);
}

std::string size_counts_text(const Value& candidate) {
  const std::vector<Value>& counts = candidate.at("counts").items();
  const auto count = [&](std::size_t step) {
    return fmt::format("{} GPUs: {}", size_figure(counts[step], "gpus"),
                       size_figure(counts[step], "layout"));
  };
  const auto figure = [&](std::string_view path) { return size_figure(candidate, path); };
  std::string text = size_line("Minimum", count(0)) + size_line("Set by", figure("limit.text"));
  if (count(1) != count(0)) text += size_line("Planned", count(1));
  if (candidate.find("nodes_down") != nullptr) {
    text += size_line(
        "With spares",
        fmt::format(
            "{}; the SLO holds with {}", count(2),
            nodes_down_text(candidate.at("nodes_down").at("nodes").as_int(0, max_cluster_gpus))));
  }
  text += size_line("Bought", fmt::format("GPUs {}, nodes {}, racks {}, NICs {}, switches {}",
                                          figure("gpus"), figure("nodes"), figure("hardware.racks"),
                                          figure("hardware.nics"), figure("hardware.switches")));
  if (const Value* load = candidate.find("max_load"))
    text += size_line("Sustains", "up to " + size_load_text(*load) + " with every node in use");
  if (candidate.find_path("range.high_gpus") == nullptr)
    text += size_line("Risk", "at the slow end of the error band, no layout meets the SLO");
  return text;
}

std::string size_money_text(const Value& candidate) {
  const auto figure = [&](std::string_view path, double scale = 1) {
    return size_figure(candidate, path, scale);
  };
  const auto dollars = [&](std::string_view path) {
    return candidate.find_path(path) != nullptr ? "$" + figure(path) : "unknown";
  };
  std::string text = size_line(
      "A year", fmt::format("own {}, rent {}; prices dated {}", dollars("cost.own_usd_per_year"),
                            dollars("cost.rent_usd_per_year"), figure("prices.date")));
  if (candidate.find_path("cost.purchase_usd") != nullptr)
    text += size_line("To buy", dollars("cost.purchase_usd"));
  if (std::string even = figure("cost.buy_or_rent"); !even.empty()) {
    if (candidate.find_path("cost.break_even_months") != nullptr)
      even += fmt::format("; the purchase equals the rent saved after {} months",
                          figure("cost.break_even_months"));
    text += size_line("Buy or rent", even);
  }
  for (const Value& missing : candidate.at("cost").at("missing").items())
    text += size_line("Not priced", missing.as_text());
  if (candidate.find_path("power.kw") == nullptr) return text;
  return text + size_line("Power", fmt::format("{} kW, {} kW a rack, {} J an output token",
                                               figure("power.kw"), figure("power.kw_per_rack"),
                                               figure("power.joules_per_output_token")));
}

std::string size_list_text(const Value& list, std::string_view label) {
  std::string text;
  for (const Value& item : list.items()) text += size_line(label, item.at("text").as_text());
  return text;
}

std::string size_candidate_text(const Value& candidate) {
  const auto figure = [&](std::string_view path) { return size_figure(candidate, path); };
  std::string text = "\n" +
                     printable(fmt::format("{} ({}; {})", figure("cluster"), figure("precision"),
                                           figure("engine"))) +
                     "\n";
  if (!candidate.at("feasible").as_bool()) text += size_line("Infeasible", figure("reason"));
  if (candidate.find("scenario") == nullptr) return text;
  std::vector<std::string> latencies;
  for (const Value& limit : candidate.at("run").at("slo").at("limits").items()) {
    latencies.push_back(
        fmt::format("{} {} ms", limit.at("name").as_text(), size_figure(limit, "observed_ms")));
  }
  text += size_counts_text(candidate) +
          size_line("Latency", fmt::format("{} at the minimum ({})", join(latencies, ", "),
                                           figure("run.standing")));
  if (!figure("rejections").empty()) text += size_line("Rejects", figure("rejections"));
  text += size_money_text(candidate) + size_list_text(candidate.at("starved"), "Starved") +
          size_list_text(candidate.at("remedies"), "Instead");
  for (const Value& launch : candidate.at("launch").items()) {
    text += size_line(fmt::format("Launch x{}", size_figure(launch, "replicas")),
                      launch.at("command").as_text()) +
            size_line("", launch.at("note").as_text());
  }
  return text;
}

std::string size_present_text(const Value& present) {
  std::string text = fmt::format("\nPresent cluster: {} GPUs of {}\n", size_figure(present, "gpus"),
                                 printable(size_figure(present, "cluster")));
  const int nodes_down = present.at("nodes_down").as_int(0, max_cluster_gpus);
  const std::string down = nodes_down > 0 ? " with " + nodes_down_text(nodes_down) : "";
  if (present.find("layout") != nullptr) {
    text += size_line(
        "Layout", fmt::format("{}; {} the SLO at the stated load{}", size_figure(present, "layout"),
                              present.at("met").as_bool() ? "meets" : "misses", down));
  }
  if (const Value* reason = present.find("reason"))
    text += size_line("Infeasible", reason->as_text());
  if (const Value* load = present.find("max_load"))
    text += size_line("Sustains", "up to " + size_load_text(*load) + down);
  text += size_list_text(present.at("starved"), "Starved");
  for (const Value& option : present.at("options").items()) {
    text += size_line("Instead", fmt::format("{} ({}): up to {}", size_figure(option, "change"),
                                             size_figure(option, "layout"),
                                             size_load_text(option.at("max_load"))));
  }
  return text;
}

std::string size_sensitivity_text(const Value& cases) {
  std::vector<std::vector<std::string>> rows{{"if", "cheapest", ""}};
  for (const Value& item : cases.items()) {
    rows.push_back({item.at("case").as_text(),
                    item.find("winner") != nullptr ? item.at("winner").as_text() : "none",
                    item.at("changes").as_bool() ? "changes" : ""});
  }
  return rows.size() > 1 ? "\nDoes the winner change?\n" + text_table(rows) : "";
}

}  // namespace

std::string size_text(const Value& result) {
  const std::vector<Value>& candidates = result.at("candidates").items();
  const Value* present = result.find("present");
  std::string text = present != nullptr && !candidates.empty()
                         ? printable(present->at("text").as_text()) + "\n"
                         : "";
  text += printable(result.at("summary").as_text()) + "\n";
  if (!candidates.empty()) text += size_overview_text(result);
  if (candidates.size() > 1) text += size_sensitivity_text(result.at("sensitivity"));
  if (present != nullptr) text += size_present_text(*present);
  for (const Value& candidate : candidates) text += size_candidate_text(candidate);
  return text + size_inputs_text(result.at("inputs"));
}

std::string size_csv(const Value& result) {
  if (result.at("candidates").items().empty()) return csv_of(result.at("present"));
  Value rows;
  for (Value candidate : result.at("candidates").items()) {
    for (const char* detail : {"scenario", "run", "curve", "counts", "starved", "remedies"})
      candidate.erase(detail);
    rows.push(std::move(candidate));
  }
  return csv_of(rows);
}

}  // namespace rackcast
