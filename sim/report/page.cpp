#include "sim/report/page.hpp"

#include <algorithm>

namespace rackcast {

void Page::add(Text::Role role, const std::string& text) {
  if (!text.empty()) elements_.push_back({Text{role, text}});
}

void Page::title(const std::string& title, const std::string& subtitle) {
  add(Text::Role::title, title);
  add(Text::Role::subtitle, subtitle);
}

void Page::verdict(const std::string& text, bool met) {
  add(met ? Text::Role::met : Text::Role::missed, text);
}

void Page::notes(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) note(text);
}

void Page::bullets(std::vector<std::string> items) {
  if (!items.empty()) elements_.push_back({Bullets{std::move(items)}});
}

void Page::table(CellRows rows, std::size_t stressed) {
  if (rows.size() > 1) elements_.push_back({Table{std::move(rows), stressed}});
}

void Page::records(CellRows rows) { elements_.push_back({Table{std::move(rows), 0, true}}); }

void Page::bars(std::vector<std::string> legend, std::vector<PageBar> bars) {
  double longest = 0;
  for (const PageBar& bar : bars) longest = std::max(longest, bar.length());
  if (longest <= 0) return;
  Page& place = legend.empty() ? *this : detail();
  place.elements_.push_back({Bars{std::move(legend), std::move(bars), longest}});
}

void Page::plot(Chart chart) { elements_.push_back({std::move(chart)}); }

Page& Page::detail() { return std::get<Page>(elements_.emplace_back(Element{Page()}).content); }

void Page::figures(std::vector<KeyFigure> figures) { elements_.push_back({std::move(figures)}); }

void Page::charts(std::vector<Chart> charts) { elements_.push_back({std::move(charts)}); }

void Page::drawing(const std::string& svg, const std::string& caption) {
  elements_.push_back({Drawing{svg, caption}});
}

}  // namespace rackcast
