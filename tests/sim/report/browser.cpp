// The reports, opened in headless Chromium.
#include <fmt/core.h>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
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
  const mark = page.querySelector("circle[data-tip]"), tip = page.getElementById("tip");
  const hidden = tip.hidden;
  mark.dispatchEvent(new PointerEvent("pointermove", {bubbles: true}));
  const outside = (dot) => {
    const [a, b] = [dot, dot.ownerSVGElement].map((element) => element.getBoundingClientRect());
    return a.left < b.left || a.right > b.right || a.top < b.top || a.bottom > b.bottom;
  };
  return {
    hover: hidden && !tip.hidden && tip.textContent === mark.dataset.tip,
    answer_top: page.querySelector(".answer").getBoundingClientRect().top,
    too_wide: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    stray_dots: all(".charts circle").filter(outside).length,
    loads: all("[src], [href]").length,
    injected: all("#injected").length,
    names: page.body.innerText.includes("id=injected"),
    bad_numbers: /\b(nan|inf)\b/i.test(page.querySelector("main").innerHTML),
  };
}));
</script>)js";

std::vector<std::string> one_report_of_each_command() {
  Value document = small_report_scenario().set("cluster", "hgx-h100");
  const ScenarioSpec scenario = read_scenario(document);
  const std::string shapes = to_html(shapes_page(diagnose_model(scenario, {.curves = true})));
  document.set("sweep", yaml("{deployment.tp: [1, 2, 3], workload.rate: [5, 200]}"));
  const SweepSpace space(document);
  PointTable table(space);
  fill(table);
  return {to_html(run_page(scenario, run(scenario))), shapes,
          to_html(sweep_page(table.result(), document)),
          size_html(small_sizing(), small_sizing_scenario())};
}

TEST(Browser, ReportsShowTheAnswerFirstHoverAndKeepTextAsText) {
  const std::string browser(trim(
      shell("command -v chromium || command -v chromium-browser || command -v google-chrome").out));
  if (browser.empty()) GTEST_SKIP() << "Chromium is not installed";
  const std::vector<std::string> reports = one_report_of_each_command();
  std::string frames = "<!DOCTYPE html><meta charset=utf-8>";
  for (const std::string& report : reports)
    frames +=
        fmt::format(R"(<iframe width=1100 height=800 srcdoc="{}"></iframe>)", escape_html(report));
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
  ASSERT_EQ(seen.items().size(), reports.size());
  for (const Value& report : seen.items()) {
    SCOPED_TRACE(fmt::format("report {}", &report - seen.items().data()));
    EXPECT_TRUE(report.at("hover").as_bool());
    EXPECT_LT(report.at("answer_top").as_number(), 250);
    EXPECT_FALSE(report.at("too_wide").as_bool());
    EXPECT_EQ(report.at("stray_dots").as_number(), 0);
    EXPECT_EQ(report.at("loads").as_number(), 0);
    EXPECT_EQ(report.at("injected").as_number(), 0);
    EXPECT_TRUE(report.at("names").as_bool());
    EXPECT_FALSE(report.at("bad_numbers").as_bool());
  }
}

}  // namespace
}  // namespace rackcast::testing
