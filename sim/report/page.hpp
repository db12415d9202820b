// A report's content, laid out once and shown as terminal text or as a self-contained HTML file.
#pragma once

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
  };
  struct Bullets {
    std::vector<std::string> items;
  };
  struct Bars {
    std::vector<std::string> legend;
    std::vector<PageBar> bars;
    double longest = 0;
  };
  struct Drawing {
    std::string svg;
    std::string caption;
  };
  /// A page within a page is detail.
  struct Element;

  void title(const std::string& title, const std::string& subtitle);
  /// The conclusion, set apart.
  void answer(const std::string& text) { add(Text::Role::answer, text); }
  /// An answer of yes or no. In a terminal it is the first line, unwrapped, in green or red.
  void verdict(const std::string& text, bool met);
  /// A heading that starts a printed page.
  void chapter(const std::string& text) { add(Text::Role::chapter, text); }
  void heading(const std::string& text) { add(Text::Role::heading, text); }
  void subheading(const std::string& text) { add(Text::Role::subheading, text); }
  void paragraph(const std::string& text) { add(Text::Role::paragraph, text); }
  void note(const std::string& text) { add(Text::Role::note, text); }
  void notes(const std::vector<std::string>& texts);
  /// Lines to copy, which are never wrapped.
  void listing(const std::string& text) { add(Text::Role::listing, text); }
  void bullets(std::vector<std::string> items);
  /// `stressed` is a row to pick out, or 0. A header without rows is left out.
  void table(CellRows rows, std::size_t stressed = 0);
  /// A table too wordy for a terminal, where its first two cells head a list of the rest.
  void records(CellRows rows);
  /// With a legend the bars are stacked, and only HTML shows them.
  void bars(std::vector<std::string> legend, std::vector<PageBar> bars);
  /// A chart that a terminal also shows, as a scatter of characters.
  void plot(Chart chart);

  /// What is added to the returned page stands at this place, in HTML only. The reference stays
  /// valid as this page grows. Figures, charts and drawings are always detail.
  Page& detail();
  void figures(std::vector<KeyFigure> figures);
  void charts(std::vector<Chart> charts);
  /// `svg` is markup, whose maker has escaped its text.
  void drawing(const std::string& svg, const std::string& caption);

  const std::list<Element>& elements() const { return elements_; }

 private:
  void add(Text::Role role, const std::string& text);

  std::list<Element> elements_;
};

struct Page::Element {
  std::variant<Text, Table, Bullets, Bars, Chart, std::vector<KeyFigure>, std::vector<Chart>,
               Drawing, Page>
      content;
};

/// The only control characters in it are line ends and, with `colour`, its own styles.
std::string to_text(const Page& page, bool colour = false);
/// One file that loads nothing, and prints.
std::string to_html(const Page& page);

}  // namespace rackcast
