// A page for the terminal.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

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

class Terminal {
 public:
  explicit Terminal(bool colour) : colour_(colour) {}

  const std::string& text() const { return text_; }

  void operator()(const Page::Text& words) {
    using enum Page::Text::Role;
    if (words.role == met || words.role == missed) {
      text_ = styled(words.role == met ? green : red, words.text) + "\n" + text_;
    } else if (words.role == title) {
      text_ += styled(bold, words.text);
    } else if (words.role == chapter || words.role == heading || words.role == subheading) {
      text_ += "\n" + styled(bold, words.text);
    } else if (words.role == answer) {
      text_ += "\n" + wrapped(words.text, "", "");
    } else if (words.role == listing) {
      for (const std::string_view line : split(trim(words.text), '\n'))
        text_ += "  " + printable(line) + "\n";
    } else {
      text_ += wrapped(words.text, "  ", "  ");
    }
  }

  void operator()(const Page::Table& table) {
    if (!table.wordy) {
      text_ += text_table(table.rows);
      return;
    }
    const std::string indent(10, ' ');
    for (const std::vector<std::string>& row : std::span(table.rows).subspan(1)) {
      text_ += wrapped(row[1], fmt::format("  {:>6}  ", printable(row[0])), indent);
      for (std::size_t cell = 2; cell < row.size(); ++cell)
        text_ += wrapped(table.rows[0][cell] + ": " + row[cell], indent + "  ", indent + "    ");
    }
  }

  void operator()(const Page::Bullets& bullets) {
    for (const std::string& item : bullets.items) text_ += wrapped(item, "  - ", "    ");
  }

  void operator()(const Page::Bars& figure) {
    constexpr int width = 40;
    CellRows rows;
    for (const PageBar& bar : figure.bars)
      rows.push_back(
          {bar.label, bar.text,
           std::string(std::lround(width * std::max(0.0, bar.length()) / figure.longest), '#')});
    text_ += text_table(rows);
  }

  void operator()(const Chart& chart) { text_ += chart_text(chart); }

  /// The other elements are detail.
  void operator()(const auto& /*detail*/) {}

 private:
  static constexpr int bold = 1;
  static constexpr int red = 31;
  static constexpr int green = 32;

  std::string styled(int style, const std::string& line) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m\n", style, printable(line))
                   : printable(line) + "\n";
  }

  bool colour_;
  std::string text_;
};

}  // namespace

std::string to_text(const Page& page, bool colour) {
  Terminal terminal(colour);
  for (const Page::Element& element : page.elements()) std::visit(terminal, element.content);
  return terminal.text();
}

}  // namespace rackcast
