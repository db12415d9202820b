// The reports, opened in headless Chromium.
#include <fmt/core.h>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/run/comparison_page.hpp"
#include "sim/report/run/run_report.hpp"
#include "sim/report/shapes/shapes_page.hpp"
#include "sim/report/sweep/sweep_page.hpp"
#include "sim/study/sweep/runner.hpp"
#include "tests/sim/report/fixtures.hpp"

namespace rackcast::testing {
namespace {

/// Looks into each frame as a reader would, and leaves what it saw as JSON.
constexpr const char* browser_probe = R"js(<pre id=seen></pre><script>
onload = () => seen.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map((frame) => {
  const page = frame.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
  const closed = all("details:not([open])").length;
  frame.contentWindow.dispatchEvent(new Event("beforeprint"));
  const mark = page.querySelector("[data-tip]"), tip = page.getElementById("tip");
  const hidden = tip.hidden;
  mark?.dispatchEvent(new PointerEvent("pointermove", {bubbles: true}));
  const outside = (part) => {
    const [a, b] = [part, part.closest("figure")].map((element) => element.getBoundingClientRect());
    return a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top || a.bottom > b.bottom;
  };
  return {
    hover: !mark || (hidden && !tip.hidden && tip.textContent === mark.dataset.tip),
    closed,
    hidden_in_print: all("details:not([open])").length,
    shaded: all(".shaded").filter((area) => area.getBoundingClientRect().width > 0).length,
    bands: all(".band").filter((area) => area.getBoundingClientRect().width > 0).length,
    least_text: Math.min(99, ...all("svg text").map((text) => text.getBoundingClientRect().height).filter(Boolean)),
    answer_top: page.querySelector(".answer").getBoundingClientRect().top,
    too_wide: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    strays: all(".charts circle, .charts polyline, .shaded, .drawing text").filter(outside).length,
    loads: all("[src], [href]").length,
    injected: all("#injected").length,
    names: page.body.innerText.includes("id=injected"),
    bad_numbers: /\b(nan|inf)\b/i.test(page.querySelector("main").innerHTML),
  };
}));
</script>)js";

std::vector<std::string> one_report_of_each_command() {
  Value document = small_report_scenario().set("cluster", yaml("{preset: hgx-h100, nodes: 128}"));
  const Value other =
      Value(document).set("cluster", Value::map({{"preset", "hgx-h200"}, {"name", markup_name}}));
  const Comparison comparison = compare({markup_name, document}, {"b", other});
  const ScenarioSpec scenario = read_scenario(document);
  const std::string shapes = to_html(shapes_page(diagnose_model(scenario, {.curves = true})));
  document.set("sweep", yaml("{deployment.tp: [1, 2, 3], workload.rate: [5, 200]}"));
  const SweepSpace space(document);
  PointTable table(space);
  fill(table);
  return {to_html(run_page(scenario, run_and_explain(scenario))),
          shapes,
          to_html(sweep_page(table.result(), document)),
          size_html(small_sizing(), small_sizing_scenario()),
          to_html(comparison_page(comparison)),
          to_html(rfp_page(small_sizing()))};
}

TEST(Browser, ReportsShowTheAnswerFirstHoverAndKeepTextAsText) {
  const std::string browser(trim(
      shell("command -v chromium || command -v chromium-browser || command -v google-chrome").out));
  if (browser.empty()) GTEST_SKIP() << "Chromium is not installed";
  const std::vector<std::string> reports = one_report_of_each_command();
  std::string frames = "<!DOCTYPE html><meta charset=utf-8>";
  for (const int width : {1100, 390}) {
    for (const std::string& report : reports)
      frames += fmt::format(R"(<iframe width={} height=800 srcdoc="{}"></iframe>)", width,
                            escape_html(report));
  }
  const Scratch scratch;
  const Outcome opened = shell(fmt::format(
      "timeout 120 '{}' --headless --no-sandbox --disable-gpu --disable-background-networking "
      "--user-data-dir='{}' --dump-dom 'file://{}'",
      browser, scratch.path("profile"), scratch.write("frames.html", frames + browser_probe)));
  constexpr std::string_view start = "<pre id=\"seen\">";
  const std::size_t at = opened.out.rfind(start);
  ASSERT_NE(at, std::string::npos) << opened.err;
  const std::string rest = opened.out.substr(at + start.size());
  const Value seen = parse_json(rest.substr(0, rest.find('<')), "browser");
  ASSERT_EQ(seen.items().size(), 2 * reports.size());
  for (const Value& report : seen.items()) {
    const std::size_t number = &report - seen.items().data();
    SCOPED_TRACE(fmt::format("frame {}", number));
    const bool is_run = number % reports.size() == 0;
    const bool is_sizing = number % reports.size() == 3;
    EXPECT_EQ(report.at("shaded").as_number(), is_run ? 6 : 0);
    EXPECT_EQ(report.at("bands").as_number() > 0, is_sizing);
    EXPECT_EQ(report.at("closed").as_number() > 0, is_sizing);
    EXPECT_EQ(report.at("hidden_in_print").as_number(), 0);
    EXPECT_GE(report.at("least_text").as_number(), 10);
    EXPECT_TRUE(report.at("hover").as_bool());
    EXPECT_LT(report.at("answer_top").as_number(), number < reports.size() ? 250 : 400);
    EXPECT_FALSE(report.at("too_wide").as_bool());
    EXPECT_EQ(report.at("strays").as_number(), 0);
    EXPECT_EQ(report.at("loads").as_number(), 0);
    EXPECT_EQ(report.at("injected").as_number(), 0);
    EXPECT_TRUE(report.at("names").as_bool());
    EXPECT_FALSE(report.at("bad_numbers").as_bool());
  }
}

}  // namespace
}  // namespace rackcast::testing
