// Figures as people read them in reports. An unknown one says so and is never shown as zero.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rackcast {

inline constexpr std::string_view unknown_text = "unknown";

using Figure = std::optional<double>;

/// Three significant digits, and whole numbers in full: "0.0512", "12.3", "1,234".
std::string amount_text(Figure amount);
/// "12%", with a decimal below 10%.
std::string percent_text(Figure share);
/// "+12%"
std::string change_text(Figure share);
/// "$0.52", "$12,300", "1.23M EUR"
std::string money_text(Figure sum, std::string_view currency);
std::string ms_text(Figure ms);
/// "8.03B"
std::string parameter_text(Figure count);
/// A field's name as words: "tensor collectives".
std::string spaced(std::string_view name);

/// With the usual `special` characters, safe in an element and in a quoted attribute.
std::string escape_html(std::string_view text, std::string_view special = "&<>\"'");

}  // namespace rackcast
