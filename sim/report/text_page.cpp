// A page for the terminal.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.hpp"
#include "sim/report/page.hpp"

namespace rackcast {
namespace {

std::string wrapped(const std::string& text, std::string_view first_indent,
                    std::string_view indent) {
  constexpr std::size_t width = 100;
  std::string lines;
  std::string line(first_indent);
  std::size_t margin = line.size();
  const std::string shown = printable(text);
  for (const std::string_view word : split_words(shown)) {
    if (line.size() > margin && line.size() + 1 + word.size() > width) {
      lines += line + "\n";
      line = indent;
      margin = line.size();
    }
    line += (line.size() > margin ? " " : "") + std::string(word);
  }
  return lines + line + "\n";
}

std::string words_text(const Page::Text& words, bool colour) {
  using enum Page::Text::Role;
  constexpr int bold = 1;
  constexpr int red = 31;
  constexpr int green = 32;
  const auto in_style = [&](int style) {
    const std::string line = printable(words.text);
    return colour ? fmt::format("\x1b[{}m{}\x1b[0m\n", style, line) : line + "\n";
  };
  if (words.role == met || words.role == missed)
    return in_style(words.role == met ? green : red) + "\n";
  if (words.role == title) return in_style(bold);
  if (words.role == chapter || words.role == heading || words.role == subheading)
    return "\n" + in_style(bold);
  if (words.role == answer) return "\n" + wrapped(words.text, "", "");
  if (words.role != listing) return wrapped(words.text, "  ", "  ");
  return "  " + replace_all(printable(trim(words.text), "\n"), "\n", "\n  ") + "\n";
}

std::string records_text(const CellRows& rows) {
  const std::string indent(10, ' ');
  std::string text;
  for (const std::vector<std::string>& row : std::span(rows).subspan(1)) {
    text += wrapped(row[1], fmt::format("  {:>6}  ", printable(row[0])), indent);
    for (std::size_t cell = 2; cell < row.size(); ++cell)
      text += wrapped(rows[0][cell] + ": " + row[cell], indent + "  ", indent + "    ");
  }
  return text;
}

std::string bars_text(const Page::Bars& figure) {
  constexpr int width = 40;
  CellRows rows;
  for (const PageBar& bar : figure.bars) {
    const auto marks = std::lround(width * std::max(0.0, bar.length()) / figure.longest());
    rows.push_back({bar.label, bar.text, std::string(marks, '#')});
  }
  return text_table(rows);
}

}  // namespace

/// The elements that are left out are detail.
std::string to_text(const Page& page, bool colour) {
  using enum Page::Text::Role;
  std::string text;
  for (const Page::Element& element : page.elements()) {
    if (const auto* words = std::get_if<Page::Text>(&element)) {
      const bool is_verdict = words->role == met || words->role == missed;
      text.insert(is_verdict ? 0 : text.size(), words_text(*words, colour));
    } else if (const auto* table = std::get_if<Page::Table>(&element)) {
      text += table->wordy ? records_text(table->rows) : text_table(table->rows);
    } else if (const auto* bullets = std::get_if<Page::Bullets>(&element)) {
      for (const std::string& item : bullets->items) text += wrapped(item, "  - ", "    ");
    } else if (const auto* bars = std::get_if<Page::Bars>(&element)) {
      text += bars_text(*bars);
    } else if (const auto* chart = std::get_if<Chart>(&element)) {
      text += chart_text(*chart);
    } else if (const auto* strip = std::get_if<Page::Strip>(&element)) {
      text += strip_text(strip->charts);
    }
  }
  return text;
}

}  // namespace rackcast
