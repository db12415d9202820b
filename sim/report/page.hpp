// A report's content, laid out once and shown as terminal text or as a self-contained HTML file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <numeric>
#include <string>
#include <variant>
#include <vector>

#include "sim/report/chart.hpp"
#include "sim/report/text_table.hpp"

namespace rackcast {

struct KeyFigure {
  std::string value;
  std::string label;
};

struct PageBar {
  std::string label;
  std::vector<double> parts;  ///< One for each name in the legend.
  std::string text;

  double length() const { return std::accumulate(parts.begin(), parts.end(), 0.0); }
};

/// A list of elements. All strings are plain text, and stay text whatever they hold.
class Page {
 public:
  struct Text {
    enum class Role : std::uint8_t {
      title,
      subtitle,
      answer,
      met,
      missed,
      chapter,
      heading,
      subheading,
      paragraph,
      note,
      listing
    };
    Role role = Role::paragraph;
    std::string text;
  };
  struct Table {
    CellRows rows;
    std::size_t stressed = 0;
    bool wordy = false;
    bool is_form = false;
  };
  struct Bullets {
    std::vector<std::string> items;
  };
  struct Bars {
    std::vector<std::string> legend;
    std::vector<PageBar> bars;

    double longest() const { return std::ranges::max(bars, {}, &PageBar::length).length(); }
  };
  struct Drawing {
    std::string svg;
    std::string caption;
  };
  struct Strip {
    std::vector<Chart> charts;
  };
  struct Fold {};
  /// A page within a page is detail.
  using Element = std::variant<Text, Table, Bullets, Bars, Chart, std::vector<KeyFigure>,
                               std::vector<Chart>, Strip, Drawing, Fold, Page>;

  void title(const std::string& title, const std::string& subtitle) {
    add(Text::Role::title, title);
    add(Text::Role::subtitle, subtitle);
  }
  /// The conclusion, set apart.
  void answer(const std::string& text) { add(Text::Role::answer, text); }
  /// An answer of yes or no. In a terminal it is the first line, unwrapped, in green or red.
  void verdict(const std::string& text, bool met) {
    add(met ? Text::Role::met : Text::Role::missed, text);
  }
  /// A heading that starts a printed page.
  void chapter(const std::string& text) { add(Text::Role::chapter, text); }
  void heading(const std::string& text) { add(Text::Role::heading, text); }
  void subheading(const std::string& text) { add(Text::Role::subheading, text); }
  void paragraph(const std::string& text) { add(Text::Role::paragraph, text); }
  void note(const std::string& text) { add(Text::Role::note, text); }
  void notes(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) note(text);
  }
  /// Lines to copy, which are never wrapped.
  void listing(const std::string& text) { add(Text::Role::listing, text); }
  void bullets(std::vector<std::string> items) {
    if (!items.empty()) elements_.emplace_back(Bullets{std::move(items)});
  }
  /// `stressed` is a row to pick out, or 0. A header without rows is left out.
  void table(CellRows rows, std::size_t stressed = 0) {
    if (rows.size() > 1) elements_.emplace_back(Table{std::move(rows), stressed});
  }
  /// A table too wordy for a terminal, where its first two cells head a list of the rest.
  void records(CellRows rows) { elements_.emplace_back(Table{std::move(rows), 0, true}); }
  /// A table whose empty cells are to be filled in.
  void form(CellRows rows) { elements_.emplace_back(Table{std::move(rows), 0, false, true}); }
  /// With a legend the bars are stacked, and only HTML shows them.
  void bars(std::vector<std::string> legend, std::vector<PageBar> bars) {
    if (std::ranges::none_of(bars, [](const PageBar& bar) { return bar.length() > 0; })) return;
    Page& place = legend.empty() ? *this : detail();
    place.elements_.emplace_back(Bars{std::move(legend), std::move(bars)});
  }
  /// A chart that a terminal also shows, as a scatter of characters.
  void plot(Chart chart) { elements_.emplace_back(std::move(chart)); }
  /// Small charts over one `x`, which a terminal shows as a line each.
  void strip(std::vector<Chart> charts) { elements_.emplace_back(Strip{std::move(charts)}); }
  /// Ends the first page. On a screen, each heading after it hides its section until it is clicked.
  void fold() { elements_.emplace_back(Fold()); }

  /// What is added to the returned page stands at this place, in HTML only. The reference stays
  /// valid as this page grows. Figures, charts and drawings are always detail.
  Page& detail() { return std::get<Page>(elements_.emplace_back(Page())); }
  void figures(std::vector<KeyFigure> figures) { elements_.emplace_back(std::move(figures)); }
  void charts(std::vector<Chart> charts) { elements_.emplace_back(std::move(charts)); }
  /// `svg` is markup, whose maker has escaped its text.
  void drawing(const std::string& svg, const std::string& caption) {
    elements_.emplace_back(Drawing{svg, caption});
  }

  const std::list<Element>& elements() const { return elements_; }

 private:
  void add(Text::Role role, const std::string& text) {
    if (!text.empty()) elements_.emplace_back(Text{role, text});
  }

  std::list<Element> elements_;
};

/// The only control characters in it are line ends and, with `colour`, its own styles.
std::string to_text(const Page& page, bool colour = false);
/// One file that loads nothing, and prints.
std::string to_html(const Page& page);

}  // namespace rackcast
