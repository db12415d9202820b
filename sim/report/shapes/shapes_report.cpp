#include "sim/report/shapes/shapes_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/page.hpp"
#include "sim/report/shapes/shapes_charts.hpp"
#include "sim/study/shapes/design.hpp"

namespace rackcast {
namespace {

std::string setting_text(const Value& model) {
  return fmt::format("{} on {} of {}, {}, {}; prompts of {} and replies of {} tokens on average",
                     text_at(model, "precision"), counted(figure_at(model, "gpus"), "GPU"),
                     text_at(model, "cluster"), text_at(model, "layout"), text_at(model, "engine"),
                     amount_text(figure_at(model, "mean_input_tokens")),
                     amount_text(figure_at(model, "mean_output_tokens")));
}

void add_shapes_footer(const Value& model, Page& page) {
  page.heading("How far to trust this");
  page.paragraph(fmt::format(
      "Simulated, not measured, by rackcast {}; the timing is {}. Model accuracy is not predicted: "
      "a change of shape or format has to be trained or evaluated.",
      text_at(model, "rackcast"), text_at(model, "standing")));
}

void write_gemm(const Value& gemm, Page& page) {
  const auto amount = [&](std::string_view key) { return amount_text(figure_at(gemm, key)); };
  const auto percent = [&](std::string_view key) { return percent_text(figure_at(gemm, key)); };
  page.title(
      fmt::format("GEMM of M {}, N {}, K {} on {}", text_at(gemm, "m"), text_at(gemm, "n"),
                  text_at(gemm, "k"), text_at(gemm, "gpu")),
      fmt::format("{} in, {} out", text_at(gemm, "precision"), text_at(gemm, "output_precision")));
  page.answer(fmt::format(
      "It is {}-bound and takes about {} us, at {} of the rate that large products sustain.",
      text_at(gemm, "bound"), amount("predicted_us"), percent("share_of_sustained")));
  const Figure turns = figure_at(gemm, "compute_bound_from_m");
  page.heading("Why");
  page.table(
      {{"Figure", "Value"},
       {"Roofline", fmt::format("math {} us, read {} us, write {} us", amount("roofline.math_us"),
                                amount("roofline.read_us"), amount("roofline.write_us"))},
       {"Intensity", fmt::format("{} operations a byte, against a ridge of {}", amount("intensity"),
                                 amount("ridge"))},
       {"Compute-bound", turns ? "from M = " + amount_text(turns) : "at no M"},
       {"Tiles", fmt::format("{}, K split {}; {} of their work is padding", text_at(gemm, "tile"),
                             counted(figure_at(gemm, "split_k"), "way"), percent("tile_waste"))},
       {"Waves",
        fmt::format("{}; {} of their slots stay empty", amount("waves"), percent("wave_waste"))},
       {"Rate",
        fmt::format("{} TFLOPS; sustained {}, datasheet {} ({} reached)", amount("tflops"),
                    amount("sustained_tflops"), amount("peak_tflops"), percent("share_of_peak"))}},
      0);
  page.charts(
      {roofline_chart({Value::map({{"tokens", gemm.at("m")}, {"layers", Value::list({gemm})}})})});
  page.charts(size_charts(field_at(gemm, "curves")));
  page.note(fmt::format(
      "Predicted, not measured; the timing is {}. It includes the launch and quantising the input.",
      text_at(gemm, "standing")));
}

std::vector<std::string> finding_row(const Value& finding) {
  const Figure limit = figure_at(finding, "amdahl_limit");
  const double growth = finding.at("parameter_change").as_number();
  return {change_text(figure_at(finding, "gain")),
          text_at(finding, "change") +
              (std::abs(growth) >= 0.005 ? " (parameters " + change_text(growth) + ")" : ""),
          text_at(finding, "layer"), text_at(finding, "problem"),
          fmt::format("{}, touching {} of the time", limit ? change_text(limit) : "none",
                      percent_text(figure_at(finding, "touched_share")))};
}

void add_finding_list(const Value& model, const std::string& heading, Page& page) {
  CellRows findings{{"Gain", "Change", "Layers", "Why", "Amdahl limit"}};
  for (const Value& finding : items_at(model, "findings")) findings.push_back(finding_row(finding));
  page.heading(heading);
  if (findings.size() == 1) {
    page.paragraph("None.");
    return;
  }
  page.records(findings);
  page.note(
      fmt::format("A gain is how much faster the same requests finish, with {} and the same GPUs.",
                  counted(figure_at(model, "baseline.clients"), "client")));
}

void add_step_table(const Value& step, Page& page) {
  const std::string pool = text_at(step, "pool");
  page.heading(fmt::format("{}A step of {} and {}: {}", pool == "both" ? "" : "In " + pool + ": ",
                           counted(figure_at(step, "decodes"), "decode"),
                           counted(figure_at(step, "prompt_tokens"), "prompt token"),
                           ms_text(figure_at(step, "step_ms"))));
  CellRows rows{{"layer", "M", "N", "K", "ops/B", "ridge", "bound", "math", "read", "write", "time",
                 "tile", "wave", "sust.", "peak", "step"}};
  for (const Value& layer : items_at(step, "layers")) {
    std::vector<std::string> row{text_at(layer, "layer"), text_at(layer, "m"), text_at(layer, "n"),
                                 text_at(layer, "k")};
    if (figure_at(layer, "batch") > 1) row[1] = text_at(layer, "batch") + "x" + row[1];
    for (const char* key : {"intensity", "ridge"})
      row.push_back(amount_text(figure_at(layer, key)));
    row.push_back(text_at(layer, "bound"));
    for (const char* key :
         {"roofline.math_us", "roofline.read_us", "roofline.write_us", "predicted_us"})
      row.push_back(fmt::format("{:.1f}", *figure_at(layer, key)));
    for (const char* key :
         {"tile_waste", "wave_waste", "share_of_sustained", "share_of_peak", "share_of_step"})
      row.push_back(percent_text(figure_at(layer, key)));
    rows.push_back(std::move(row));
  }
  page.table(rows, 0);
}

void add_precision_table(const Value& precisions, Page& page) {
  CellRows rows{{"layer", "M"}};
  std::vector<std::string> totals{"end to end", ""};
  for (const Value& format : items_at(precisions, "formats")) {
    rows.front().push_back(text_at(format, "precision"));
    const Figure gain = figure_at(format, "gain");
    totals.push_back(gain ? change_text(gain) : "does not fit");
  }
  std::vector<std::string> turning;
  for (const Value& layer : items_at(precisions, "layers")) {
    std::vector<std::string> row{text_at(layer, "layer"), text_at(layer, "m")};
    for (const Value& format : items_at(precisions, "formats")) {
      const Value& fields = layer.at(text_at(format, "precision"));
      row.push_back(fmt::format("{}, {} us", text_at(fields, "bound"),
                                amount_text(figure_at(fields, "predicted_us"))));
    }
    rows.push_back(std::move(row));
    if (const std::string at = text_at(layer, "turns_memory_bound_at"); !at.empty())
      turning.push_back(text_at(layer, "layer") + " at " + at);
  }
  rows.push_back(totals);
  page.heading("Precisions, in a step of " + counted(figure_at(precisions, "tokens"), "token"));
  page.table(rows, rows.size() - 1);
  page.paragraph(turning.empty() ? "No layer turns memory-bound in a narrower format."
                                 : "Turning memory-bound: " + join(turning, ", ") + ".");
}

void add_time_shares(const Value& model, Page& page) {
  constexpr double least_share = 0.01;
  std::vector<PageBar> bars;
  for (const auto& [name, share] : model.at("time_share").entries()) {
    if (share.as_number() >= least_share)
      bars.push_back({name, {share.as_number()}, percent_text(share.as_number())});
  }
  std::ranges::stable_sort(bars, std::greater(), &PageBar::parts);

  page.heading("Where the run's time goes");
  page.bars({}, bars);
}

void write_diagnosis(const Value& model, Page& page) {
  const std::vector<Value>& findings = items_at(model, "findings");
  page.title(fmt::format("Shapes of {} on {}", text_at(model, "model"), text_at(model, "gpu")),
             setting_text(model));
  if (findings.empty()) {
    page.answer("The shape suits this GPU: no guideline offers a gain of 2% or more.");
  } else {
    page.answer(fmt::format(
        "{}. Together the changes give {}: {}.", counted(findings.size(), "finding"),
        change_text(figure_at(model, "combined.gain")), text_at(model, "combined.change")));
    add_finding_list(model, "Findings, largest gain first", page);
  }
  Chart fronts = front_chart("Pareto front before and after the changes; up and right is better");
  fronts.series = {front_series("as it is", 0, items_at(model, "fronts.before")),
                   front_series("with the changes", 1, items_at(model, "fronts.after"))};
  page.charts({fronts});

  CellRows checks{{"Guideline", "Status"}};
  for (const Value& check : items_at(model, "guidelines"))
    checks.push_back({text_at(check, "rule"), text_at(check, "status")});
  page.heading("Guidelines");
  page.table(checks, 0);
  add_time_shares(model, page);
  page.charts({roofline_chart(items_at(model, "steps"))});
  page.charts(size_charts(field_at(model, "curves")));
  for (const Value& step : items_at(model, "steps")) add_step_table(step, page);
  page.note(
      "Sizes are those on one GPU; experts are active experts x rows. Math, read, write and time "
      "are microseconds for one layer. "
      "Tile and wave are waste; sust. and peak are shares of the sustained and datasheet rates.");
  add_precision_table(model.at("precisions"), page);
  add_shapes_footer(model, page);
}

void write_comparison(const Value& document, Page& page) {
  const Value& first = document.at("models").items().front();
  const Value& second = document.at("models").items().back();
  const std::string first_name = text_at(first, "model");
  const std::string second_name = text_at(second, "model");
  const double speed = 1 + document.at("gain").as_number();
  const Value& largest = document.at("gap").items().front();
  page.title(fmt::format("{} beside {}", first_name, second_name), setting_text(first));
  page.answer(fmt::format(
      "{} finishes the same requests {:.2f} times as fast. The largest difference is in {}: {} "
      "against {} of GPU time a request.",
      speed >= 1 ? second_name : first_name, std::max(speed, 1 / speed), text_at(largest, "part"),
      ms_text(figure_at(largest, speed >= 1 ? "second_ms" : "first_ms")),
      ms_text(figure_at(largest, speed >= 1 ? "first_ms" : "second_ms"))));

  CellRows sizes{{"", first_name, second_name}};
  const auto add = [&](const std::string& label, const std::string& path,
                       std::string (*text)(Figure)) {
    const auto cell = [&](const Value& model) {
      return figure_at(model, path) ? text(figure_at(model, path)) : "-";
    };
    if (figure_at(first, path) || figure_at(second, path))
      sizes.push_back({label, cell(first), cell(second)});
  };
  add("parameters", "parameters", parameter_text);
  add("active parameters", "active_parameters", parameter_text);
  for (const DimensionKey& key : dimension_keys())
    add(std::string(key.name), "dimensions." + std::string(key.name), amount_text);
  add("tokens/s a GPU", "baseline.output_tokens_per_s_per_gpu", amount_text);
  add("tokens/s a user", "baseline.output_tokens_per_s_per_user", amount_text);
  page.heading("The two models, with " + counted(figure_at(first, "baseline.clients"), "client"));
  page.table(sizes, 0);
  Chart fronts = front_chart("Pareto fronts; up and right is better");
  fronts.series = {front_series(first_name, 0, items_at(first, "fronts.before")),
                   front_series(second_name, 1, items_at(second, "fronts.before"))};
  page.charts({fronts});

  CellRows gap{{"", first_name, second_name, "difference"}};
  for (const Value& part : items_at(document, "gap")) {
    gap.push_back({text_at(part, "part")});
    for (const char* key : {"first_ms", "second_ms", "difference_ms"})
      gap.back().push_back(fmt::format("{:.2f}", *figure_at(part, key)));
  }
  page.heading("Where the gap comes from: milliseconds of GPU time a request");
  page.table(gap, 0);
  page.note(
      "Host is scheduling and launching kernels, and elementwise is the small kernels between "
      "products. Both grow with depth.");
  for (const Value* model : {&first, &second}) {
    add_finding_list(*model, "Findings for " + text_at(*model, "model"), page);
    page.charts({roofline_chart(items_at(*model, "steps"))});
  }
  add_shapes_footer(first, page);
}

Chart depth_chart(const Value& search) {
  ChartSeries designs{"", 0, ChartSeries::Style::dots};
  for (const Value& design : items_at(search, "all_designs")) {
    const double gain = design.at("gain").as_number();
    designs.points.push_back(
        {design.at("layers").as_number(), 1 + gain,
         fmt::format("{} layers, {} wide, {} heads\n{}", text_at(design, "layers"),
                     text_at(design, "hidden"), text_at(design, "heads"), change_text(gain))});
  }
  return {"Every design's speed against its depth",
          {"Layers"},
          {"Speed, with the model's as 1"},
          {designs}};
}

void write_search(const Value& search, Page& page) {
  constexpr int plotted_designs = 4;
  const std::vector<Value>& designs = items_at(search, "designs");
  page.title(
      fmt::format("Designs of {} parameters, from {}",
                  parameter_text(figure_at(search, "budget.parameters")), text_at(search, "model")),
      setting_text(search));
  const std::string tried = counted(figure_at(search, "evaluated"), "design");
  page.answer(
      (designs.empty()
           ? fmt::format("None of {} pushes the front outward.", tried)
           : fmt::format(
                 "Tried {}, and kept the {} best for their depth. The fastest, {}, gives {}.",
                 tried, designs.size(), text_at(designs.front(), "name"),
                 change_text(figure_at(designs.front(), "gain")))) +
      " " + text_at(search, "note"));
  Value own = search.at("dimensions");
  CellRows rows{{"design"}};
  for (const Value::Entry& size : own.entries()) rows.front().push_back(size.key);
  rows.front().insert(rows.front().end(), {"parameters", "gain", "a user", "a GPU"});
  const auto add = [&](const std::string& name, const Value& sizes, const Value& design) {
    rows.push_back({name});
    for (const Value::Entry& size : own.entries()) rows.back().push_back(text_at(sizes, size.key));
    rows.back().push_back(parameter_text(figure_at(design, "parameters")));
    for (const char* key : {"gain", "interactivity_gain", "throughput_gain"})
      rows.back().push_back(figure_at(design, key) ? change_text(figure_at(design, key)) : "-");
  };
  add(text_at(search, "model"), own, search);
  Chart fronts = front_chart("Pareto fronts before and after");
  fronts.series.push_back(front_series(text_at(search, "model"), 0, items_at(search, "front")));
  for (const Value& design : designs) {
    add(text_at(design, "name"), design, design);
    const auto colour = static_cast<int>(fronts.series.size());
    if (colour <= plotted_designs)
      fronts.series.push_back(
          front_series(text_at(design, "name"), colour, items_at(design, "front")));
  }
  page.heading("Designs that push the front outward");
  page.table(rows, 0);
  page.note(
      "Gain is the mean over loads from one client to a full batch; the last two are tokens a "
      "second a user at the first, and a GPU at the last.");
  page.charts({fronts, depth_chart(search)});
  add_shapes_footer(search, page);
}

void write_shapes(const Value& document, Page& page) {
  const std::string kind = text_at(document, "kind");
  (kind == "gemm"         ? write_gemm
   : kind == "comparison" ? write_comparison
   : kind == "search"     ? write_search
                          : write_diagnosis)(document, page);
  add_trace_summary(kind == "comparison" ? document.at("models").items().front() : document, page);
}

}  // namespace

std::string shapes_text(const Value& document) {
  TextPage page;
  write_shapes(document, page);
  return page.text();
}

std::string shapes_html(const Value& document) {
  HtmlPage page;
  write_shapes(document, page);
  for (const Value& warning : items_at(document, "warnings"))
    page.note("Warning: " + warning.as_text());
  return page.html();
}

Value shapes_rows(const Value& document) {
  if (const Value* rows = document.find("gap")) return *rows;
  if (const Value* rows = document.find("all_designs")) return *rows;
  Value rows = Value::list();
  if (text_at(document, "kind") == "gemm") {
    Value gemm = document;
    gemm.erase("curves");
    return rows.push(gemm);
  }
  for (const Value& step : items_at(document, "steps")) {
    for (const Value& layer : items_at(step, "layers")) {
      Value row = Value::map({{"pool", step.at("pool")}, {"tokens", step.at("tokens")}});
      row.merge(layer);
      rows.push(row);
    }
  }
  return rows;
}

}  // namespace rackcast
