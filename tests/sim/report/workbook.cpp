// The workbook's formulas, against the sizing's own arithmetic.
#include <fmt/core.h>

#include "base/text.hpp"
#include "sim/report/size/workbook/formula.hpp"
#include "tests/sim/fleets.hpp"
#include "tests/sim/report/fixtures.hpp"

namespace rackcast::testing {
namespace {

std::string text_between(const std::string& text, const std::string& before,
                         const std::string& after) {
  const std::size_t start = text.find(before);
  if (start == std::string::npos) return {};
  return text.substr(start + before.size(),
                     text.find(after, start + before.size()) - start - before.size());
}

class OpenWorkbook {
 public:
  explicit OpenWorkbook(const std::string& bytes) {
    const Scratch scratch;
    const std::string path = scratch.write("size.xlsx", bytes);
    strings_ = shell(fmt::format("unzip -p '{}' xl/sharedStrings.xml", path)).out;
    costs_ = shell(fmt::format("unzip -p '{}' xl/worksheets/sheet2.xml", path)).out;
  }

  /// The XML of the second sheet's cell in the row with this label.
  std::string cell(const std::string& label, char column) const {
    for (int row = 1; row < 100; ++row) {
      if (text(fmt::format("A{}", row)) == label) return xml(fmt::format("{}{}", column, row));
    }
    return {};
  }

  std::string text(const std::string& name) const {
    if (xml(name).find("t=\"s\"") == std::string::npos) return {};
    std::size_t at = strings_.find("<si>");
    for (auto index = static_cast<int>(*parse_number(text_between(xml(name), "<v>", "<")));
         index > 0; --index)
      at = strings_.find("<si>", at + 1);
    return text_between(strings_.substr(at), "<t>", "</t>");
  }

 private:
  std::string xml(const std::string& name) const {
    return text_between(costs_, "<c r=\"" + name + "\"", "</c>");
  }

  std::string strings_;
  std::string costs_;
};

TEST(Formula, KeepsPrecedenceAndGuardsBlanksAndDivisors) {
  const Formula a = Formula::cell("A1", 12);
  const Formula b = Formula::cell("A2", 4);
  const Formula formula = (a + b) / (a - b) * 2;
  EXPECT_EQ(formula.value(), 4);
  EXPECT_EQ(formula.text(),
            R"x(=IF(COUNT(A1,A2)=2,IF(A1-A2>0,(A1+A2)/(A1-A2)*2,"unknown"),"unknown"))x");
  EXPECT_FALSE((a / (b - a)).value());
  const Formula missing = Formula::cell("A3", std::nullopt);
  EXPECT_FALSE((a + missing).value());
  EXPECT_EQ(Formula::either(missing, b).value(), 4);
  EXPECT_EQ(Formula::count_times(Formula::cell("A4", 0), missing).value(), 0);
}

TEST(Workbook, CostsAreFormulasWithTheSizingsValues) {
  const OpenWorkbook book(size_xlsx(small_sizing()));
  const std::vector<std::pair<std::string, std::string>> lines{
      {"GPUs", "gpus"},
      {"Power, kW", "power.kw"},
      {"Purchase", "cost.purchase_usd"},
      {"Depreciation a year", "cost.depreciation_usd_per_year"},
      {"Hosting a year", "cost.hosting_usd_per_year"},
      {"Electricity a year", "cost.electricity_usd_per_year"},
      {"A year, if owned", "cost.own_usd_per_year"},
      {"A year, if rented", "cost.rent_usd_per_year"},
      {"Cost a year", "cost.usd_per_year"},
      {"A million output tokens", "usd_per_million_output_tokens"},
      {"A million tokens of either kind", "cost.usd_per_million_tokens"},
      {"Months until buying beats renting", "cost.break_even_months"},
      {"Joules an output token", "power.joules_per_output_token"}};
  char column = 'A';
  int unknown = 0;
  const Value document = describe(small_sizing());
  for (const Value& candidate : document.at("candidates").items()) {
    ++column;
    for (const auto& [label, path] : lines) {
      SCOPED_TRACE(label + " in " + column);
      const std::string cell = book.cell(label, column);
      EXPECT_TRUE(contains(cell, "<f>"));
      const std::string cached = text_between(cell, "<v>", "<");
      if (const Value* expected = candidate.find_path(path)) {
        EXPECT_NEAR(parse_number(cached).value_or(-1), expected->as_number(),
                    1e-6 * expected->as_number());
      } else {
        EXPECT_EQ(cached, "unknown");
        ++unknown;
      }
    }
  }
  EXPECT_GT(unknown, 0);
  EXPECT_TRUE(small_sizing().candidates.front().cost.purchase);
}

TEST(Workbook, APlansPresentValueIsAFormula) {
  const SizeResult result = answer(load_question(node_servers(
      "{prices: {depreciation_years: 2}, sizing: {growth: [0%, 55%, 55%], discount_rate: 10%}}")));
  const std::string cell = OpenWorkbook(size_xlsx(result)).cell("Present value so far", 'D');
  EXPECT_TRUE(contains(cell, "<f>"));
  EXPECT_NEAR(parse_number(text_between(cell, "<v>", "<")).value_or(0),
              432'000 + 248'000 / 1.1 + 448'000 / 1.21, 1);
}

TEST(Workbook, ANameStaysTextAndTheBytesRepeat) {
  const std::string bytes = size_xlsx(small_sizing());
  EXPECT_TRUE(OpenWorkbook(bytes).text("D1").starts_with("=1+1&lt;/title"));
  EXPECT_TRUE(bytes == size_xlsx(small_sizing()));
}

}  // namespace
}  // namespace rackcast::testing
