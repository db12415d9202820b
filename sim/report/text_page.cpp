// A page for the terminal.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/report/page.hpp"
#include "sim/report/text_table.hpp"

namespace rackcast {
namespace {

std::string wrapped(const std::string& text, std::string_view first_indent,
                    std::string_view indent) {
  constexpr std::size_t width = 100;
  std::string lines;
  std::string line(first_indent);
  bool empty = true;
  const std::string shown = printable(text);
  for (const std::string_view word : split_words(shown)) {
    if (!empty && line.size() + 1 + word.size() > width) {
      lines += line + "\n";
      line = indent;
      empty = true;
    }
    line += (empty ? "" : " ") + std::string(word);
    empty = false;
  }
  return lines + line + "\n";
}

}  // namespace

void TextPage::title(const std::string& title, const std::string& subtitle) {
  text_ += printable(title) + "\n" + wrapped(subtitle, "  ", "  ");
}

void TextPage::answer(const std::string& text) { text_ += "\n" + wrapped(text, "", ""); }

void TextPage::heading(const std::string& text) { text_ += "\n" + printable(text) + "\n"; }

void TextPage::paragraph(const std::string& text) { text_ += wrapped(text, "  ", "  "); }

void TextPage::note(const std::string& text) { paragraph(text); }

void TextPage::table(const CellRows& rows, std::size_t /*stressed*/) { text_ += text_table(rows); }

void TextPage::records(const CellRows& rows) {
  const std::string indent(10, ' ');
  for (const std::vector<std::string>& row : std::span(rows).subspan(1)) {
    text_ += wrapped(row[1], fmt::format("  {:>6}  ", row[0]), indent);
    for (std::size_t cell = 2; cell < row.size(); ++cell)
      text_ += wrapped(rows.front()[cell] + ": " + row[cell], indent + "  ", indent + "    ");
  }
}

void TextPage::bars(const std::vector<std::string>& /*legend*/, const std::vector<PageBar>& bars) {
  constexpr int width = 40;
  double longest = 0;
  for (const PageBar& bar : bars) longest = std::max(longest, bar.length());
  if (longest <= 0) return;
  CellRows rows;
  for (const PageBar& bar : bars)
    rows.push_back({bar.label, bar.text, text_bar(bar.length() / longest, width)});
  text_ += text_table(rows);
}

void TextPage::bullets(const std::vector<std::string>& items) {
  for (const std::string& item : items) text_ += wrapped(item, "  - ", "    ");
}

}  // namespace rackcast
