// Figures, charts and the words of the reports.
#include <cmath>

#include "sim/report/chart.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/run/run_report.hpp"
#include "sim/report/shapes/shapes_page.hpp"
#include "tests/sim/report/fixtures.hpp"

namespace rackcast::testing {
namespace {

TEST(FigureText, UnknownIsNeverZeroAndNearlyAllIsNotAll) {
  EXPECT_EQ(money_text(std::nullopt, "USD"), "unknown");
  EXPECT_EQ(money_text(1'234'567, "USD"), "$1.23M");
  EXPECT_EQ(money_text(12'345.6, "USD"), "$12,346");
  EXPECT_EQ(money_text(0.0123, "USD"), "$0.012");
  EXPECT_EQ(percent_text(0.99999), "99.9%");
  EXPECT_EQ(percent_text(1), "100%");
  EXPECT_EQ(change_text(-0.25), "-25%");
}

TEST(Chart, LeavesOutPointsThatItsAxesCannotShow) {
  const auto draw = [](std::vector<ChartPoint> points, bool logarithmic) {
    return chart_html({"",
                       {"x", logarithmic},
                       {"y", logarithmic},
                       {{"", 0, ChartSeries::Style::dots, std::move(points)}}},
                      false);
  };
  EXPECT_EQ(draw({{0, 1}, {1, NAN}, {INFINITY, 1}}, true), "");
  for (const bool logarithmic : {false, true}) {
    for (const double value : {1e-9, 1.0, 1000.0, 3e12}) {
      const std::string html = draw({{value, value}, {NAN, 1}}, logarithmic);
      EXPECT_TRUE(contains(html, "<circle"));
      EXPECT_FALSE(contains(html, "nan")) << html;
    }
  }
}

TEST(Page, DetailKeepsItsPlaceInHtmlAndIsLeftOutOfText) {
  Page page;
  page.paragraph("first");
  Page& detail = page.detail();
  page.paragraph("third");
  detail.paragraph("second");
  EXPECT_EQ(to_text(page), "  first\n  third\n");
  EXPECT_TRUE(contains(to_html(page), "<p>first</p>\n<p>second</p>\n<p>third</p>"));
}

TEST(Page, AVerdictLeadsTheTextInItsColourAndWordsCannotAddTheirOwn) {
  Page page;
  page.title("name", "");
  page.verdict("missed", false);
  EXPECT_EQ(to_text(page), "missed\n\nname\n");
  EXPECT_TRUE(to_text(page, true).starts_with("\x1b[31mmissed\x1b[0m\n"));

  const std::string forged = "\x1b[32m";
  page.title(forged, forged);
  page.verdict(forged, false);
  page.listing(forged);
  page.bullets({forged});
  page.table({{forged}, {forged}});
  page.records({{forged, forged, forged}, {forged, forged, forged}});
  page.bars({}, {{forged, {1}, forged}});
  page.plot({forged, {forged}, {forged}, {{forged, 0, ChartSeries::Style::dots, {{1, 1}}}}});
  EXPECT_FALSE(contains(to_text(page, true), forged));
}

TEST(RunPage, SaysWhichLimitIsMissedAndSurvivesARunWithoutCompletions) {
  Value document = small_report_scenario().set("cluster", "hgx-h100");
  document.set_path("slo.tpot.p90", "1 ms");
  const ScenarioSpec slow = read_scenario(document);
  EXPECT_TRUE(contains(to_html(run_page(slow, run(slow))), "SLO MISSED: tpot p90 is"));
  document.set_path("model.max_context", 100);
  const ScenarioSpec refusing = read_scenario(document);
  EXPECT_TRUE(
      contains(to_html(run_page(refusing, run(refusing))), "100% of requests are rejected"));
}

TEST(SizeHtml, ShowsEachCostAndRequirementsThatNameNoVendor) {
  const std::string html = size_html(small_sizing(), small_sizing_scenario());
  for (const SizedCandidate& candidate : small_sizing().candidates) {
    EXPECT_TRUE(contains(html, ">" + money_text(candidate.cost.total, "USD") + "<"));
  }
  const std::size_t start = html.find("Requirements for the RFP");
  const std::string requirements = html.substr(start, html.find("Acceptance tests") - start);
  EXPECT_TRUE(contains(requirements, "time to first token (p90) within 300 ms"));
  for (const char* vendor_word : {"hgx", "h100", "h200", "NVIDIA", "vllm"})
    EXPECT_FALSE(contains(requirements, vendor_word));
}

TEST(ShapesReport, ShowsProductsComparisonsAndSearchesInEveryForm) {
  const Scenario scenario = load_shapes_scenario(
      small_report_scenario().set("search", yaml("{layers: 24, designs: 2}")), "h100");
  const std::vector<std::pair<ShapesAnswer, std::string>> answers{
      {study_gemm({.sizes = "1,4096,4096", .gpu = "h100", .curves = true}), "It is memory-bound"},
      {compare_models(scenario.spec(), "qwen3-8b", {.curves = true}), "Where the gap comes from"},
      {search_designs(scenario.spec(), {}), "design-1-24x"}};
  for (const auto& [answer, words] : answers) {
    EXPECT_TRUE(contains(to_text(shapes_page(answer)), words));
    EXPECT_TRUE(contains(to_html(shapes_page(answer)), "<circle"));
    EXPECT_FALSE(shapes_rows(answer).items().empty());
  }
}

}  // namespace
}  // namespace rackcast::testing
