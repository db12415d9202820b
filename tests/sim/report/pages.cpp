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
                      1);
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
  page.strip({{forged, {forged}, {forged}, {{forged, 0, ChartSeries::Style::line, {{1, 1}}}}}});
  EXPECT_FALSE(contains(to_text(page, true), forged));
}

TEST(Page, AStripIsALineOfBarsWithItsWorstWindow) {
  Page page;
  page.strip({{"Load",
               {"Seconds"},
               {"requests/s"},
               {{"", 0, ChartSeries::Style::line, {{0.5, 0}, {1.5, 7}, {2.5, 3}, {3.5, 1}}}},
               {{1, 1.9}}}});
  EXPECT_EQ(to_text(page),
            "                         highest  0 to 4 seconds\n"
            "  Load              7 requests/s  ▁█▄▂\n"
            "  The worst window                 ^\n");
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

TEST(SizeHtml, OneCandidateIsNotAskedWhetherItWins) {
  SizeResult alone = small_sizing();
  EXPECT_TRUE(contains(to_text(size_page(alone)), "Does the winner change?"));
  alone.candidates.resize(1);
  alone.sensitivity.clear();
  alone.cost_ranges.clear();
  alone.ranking = {};
  rank_candidates(alone);
  const std::string text = to_text(size_page(alone));
  EXPECT_FALSE(contains(text, "winner"));
  EXPECT_TRUE(contains(text, "twice the load"));
}

TEST(RfpPage, HoldsTheQuestionAndNothingOfTheAnswer) {
  const std::string html = to_html(rfp_page(small_sizing()));
  for (const char* part :
       {"20 requests a second", "time to first token (p90) within 300 ms", "keep 99% of",
        "How to measure", "Acceptance tests", "Form for the reply"})
    EXPECT_TRUE(contains(html, part));
  for (const char* part : {"hgx", "h100", "h200", "$", "USD", "vllm"})
    EXPECT_FALSE(contains(html, part));
  const SizeResult unanswered{
      .options = small_sizing().options,
      .scenario = read_scenario(
          small_report_scenario().set("cluster", "oam-mi300x").set("precision", "fp8"))};
  EXPECT_EQ(to_html(rfp_page(unanswered)), html);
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
