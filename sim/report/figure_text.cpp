#include "sim/report/figure_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "sim/study/size/money/currency.hpp"

namespace rackcast {

std::string amount_text(Figure amount) {
  if (!amount) return std::string(unknown_text);
  return std::abs(*amount) >= 99.95 ? with_commas(std::round(*amount)) : number_text(*amount, 3);
}

std::string percent_text(Figure share) {
  if (!share) return std::string(unknown_text);
  const double percent = 100 * *share;
  if (std::abs(percent) < 0.05) return "0%";
  // Nearly all is not rounded up to all.
  const bool fine = std::abs(percent) < 9.95 || (percent > 99 && percent < 100);
  return fmt::format("{:.{}f}%", percent < 100 ? std::min(percent, 99.9) : percent, fine ? 1 : 0);
}

std::string change_text(Figure share) { return (share >= 0.0005 ? "+" : "") + percent_text(share); }

std::string money_text(Figure sum, std::string_view currency) {
  if (!sum) return std::string(unknown_text);
  const int decimals = *sum == 0 ? 0 : *sum < 0.1 ? 3 : 2;
  return with_currency(*sum >= 999'500 ? fmt::format("{:.2f}M", *sum / 1e6)
                       : *sum >= 1000  ? with_commas(std::round(*sum))
                                       : fmt::format("{:.{}f}", *sum, decimals),
                       currency);
}

std::string ms_text(Figure ms) {
  return ms ? to_text(milliseconds(*ms)) : std::string(unknown_text);
}

std::string parameter_text(Figure count) {
  if (!count) return std::string(unknown_text);
  return *count >= 1e9 ? amount_text(*count / 1e9) + "B" : amount_text(*count / 1e6) + "M";
}

std::string spaced(std::string_view name) { return replace_all(name, "_", " "); }

std::string escape_html(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    const bool plain = special.find(letter) == std::string_view::npos;
    escaped += plain ? std::string(1, letter) : fmt::format("&#{};", static_cast<int>(letter));
  }
  return escaped;
}

}  // namespace rackcast
