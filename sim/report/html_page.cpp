// A page as one HTML file that loads nothing.
#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/presets.hpp"
#include "base/text.hpp"
#include "sim/report/figure_text.hpp"
#include "sim/report/page.hpp"

namespace rackcast {

EmbeddedFolder report_assets();

namespace {

/// `selector` is a tag, with any class after a dot: "p.note".
std::string tagged(std::string_view selector, const std::string& text) {
  const std::vector<std::string_view> parts = split(selector, '.');
  const std::string style = parts.size() > 1 ? fmt::format(" class=\"{}\"", parts[1]) : "";
  return fmt::format("<{0}{1}>{2}</{0}>", parts[0], style, escape_html(text));
}

std::string markup(const Page::Text& words) {
  constexpr std::array by_role{"h1", "p.subtitle", "p.answer", "p.answer", "p.answer", "h2.chapter",
                               "h2", "h3",         "p",        "p.note",   "pre"};
  return tagged(by_role.at(static_cast<std::size_t>(words.role)), words.text) + "\n";
}

std::string markup(const Page::Table& table) {
  const CellRows& rows = table.rows;
  const std::vector<bool> amounts = amount_columns(rows);
  std::string html =
      fmt::format("<div class=\"scroll\"><table{}>\n", table.is_form ? " class=\"form\""
                                                       : table.wordy ? " class=\"wordy\""
                                                                     : "");
  for (std::size_t row = 0; row < rows.size(); ++row) {
    html += row == 0 ? "<thead><tr>" : row == table.stressed ? "<tr class=\"stressed\">" : "<tr>";
    const std::string cell = row == 0 ? "th" : "td";
    for (std::size_t column = 0; column < amounts.size(); ++column) {
      html += tagged(column > 0 && amounts[column] && !table.is_form ? cell + ".amount" : cell,
                     column < rows[row].size() ? rows[row][column] : "");
    }
    html += row == 0 ? "</tr></thead>\n" : "</tr>\n";
  }
  return html + "</table></div>\n";
}

std::string markup(const Page::Bullets& bullets) {
  std::string html = "<ul>\n";
  for (const std::string& item : bullets.items) html += tagged("li", item) + "\n";
  return html + "</ul>\n";
}

std::string markup(const std::vector<KeyFigure>& figures) {
  std::string html = "<div class=\"figures\">\n";
  for (const KeyFigure& figure : figures)
    html += "<div>" + tagged("b", figure.value) + tagged("span", figure.label) + "</div>\n";
  return html + "</div>\n";
}

std::string markup(const std::vector<Chart>& charts) {
  std::string html = "<div class=\"charts\">\n";
  for (const Chart& chart : charts) html += chart_html(chart, static_cast<int>(charts.size()));
  return html + "</div>\n";
}

std::string markup(const Chart& chart) { return markup(std::vector{chart}); }
std::string markup(const Page::Strip& strip) { return markup(strip.charts); }

std::string markup(const Page::Bars& figure) {
  const auto& [legend, bars] = figure;
  const double longest = figure.longest();
  std::string html = "<figure><div class=\"bars\">\n";
  for (const PageBar& bar : bars) {
    html += tagged("span", bar.label) + "<div>";
    for (std::size_t part = 0; part < bar.parts.size(); ++part) {
      if (bar.parts[part] <= 0) continue;
      const std::string tip =
          legend.empty() ? bar.text
                         : legend[part] + ": " + percent_text(bar.parts[part] / bar.length());
      html += fmt::format(R"(<i class="c{}" style="width:{:.2f}%" data-tip="{}"></i>)",
                          part % chart_colours, 100 * bar.parts[part] / longest,
                          escape_html(bar.label + "\n" + tip));
    }
    html += "</div>" + tagged("span.amount", bar.text) + "\n";
  }
  html += "</div><div class=\"legend\">";
  for (std::size_t part = 0; part < legend.size(); ++part)
    html += legend_entry(legend[part], static_cast<int>(part));
  return html + "</div></figure>\n";
}

std::string markup(const Page::Drawing& drawing) {
  return fmt::format("<figure class=\"drawing\">{}{}</figure>\n", drawing.svg,
                     tagged("p.note", drawing.caption));
}

class PageWriter {
 public:
  void operator()(const Page& page) {
    for (const Page::Element& element : page.elements()) std::visit(*this, element);
  }
  void operator()(const Page::Fold& /*fold*/) {
    html_ += "<hr>\n";
    is_folded_ = true;
  }
  /// Sections are written open, so that they show where no script runs.
  void operator()(const Page::Text& words) {
    using enum Page::Text::Role;
    if (!is_folded_ || (words.role != chapter && words.role != heading)) {
      html_ += markup(words);
      return;
    }
    html_ += std::exchange(closing_, "</details>\n") + "<details open><summary>" + markup(words) +
             "</summary>\n";
  }
  void operator()(const auto& content) { html_ += markup(content); }

  std::string html() const { return html_ + closing_; }

 private:
  std::string html_;
  std::string closing_;
  bool is_folded_ = false;
};

}  // namespace

std::string to_html(const Page& page) {
  PageWriter body;
  body(page);
  std::string title;
  for (const Page::Element& element : page.elements()) {
    const auto* words = std::get_if<Page::Text>(&element);
    if (words != nullptr && words->role == Page::Text::Role::title) title = words->text;
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>
{}</style>
</head>
<body>
<main>
{}</main>
<div id="tip" role="tooltip" hidden></div>
<script>
{}</script>
</body>
</html>
)",
                     escape_html(title), *find_embedded(report_assets(), "style"), body.html(),
                     *find_embedded(report_assets(), "page"));
}

}  // namespace rackcast
