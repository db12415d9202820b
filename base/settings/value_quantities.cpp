// The accessors of Value that read an amount and its unit.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/io/local_number.hpp"
#include "base/text.hpp"
#include "base/value.hpp"

namespace rackcast {
namespace {

struct Unit {
  std::string_view spellings;  ///< With spaces between them.
  double size;
};

/// Gives a unit's size in SI, or nothing for a unit of another kind.
using UnitReader = std::optional<double> (*)(std::string_view symbol);

std::optional<double> size_among(std::initializer_list<Unit> units, std::string_view symbol) {
  for (const Unit& unit : units) {
    if (std::ranges::count(split_words(unit.spellings), symbol) > 0) return unit.size;
  }
  return std::nullopt;
}

/// Also takes k, M, G, T and P before the unit, and Ki to Pi. None of these is below one, so their
/// letter case carries no meaning.
std::optional<double> prefixed_among(std::initializer_list<Unit> units, std::string_view symbol) {
  const std::string prefix = lower_case(symbol.substr(0, 2));
  const std::size_t power = std::string_view("kmgtp").find(prefix[0]) + 1;
  if (power == 0) return size_among(units, symbol);
  const bool binary = prefix.substr(1) == "i";
  const auto size = size_among(units, symbol.substr(binary ? 2 : 1));
  return size ? std::optional(*size * std::pow(binary ? 1024 : 1000, power)) : std::nullopt;
}

std::optional<double> time_unit(std::string_view symbol) {
  return size_among({{"ns", 1e-9},
                     {"us \u00B5s \u03BCs", 1e-6},
                     {"ms", 1e-3},
                     {"s sec second seconds", 1},
                     {"min minute minutes", 60},
                     {"h hr hour hours", 3600},
                     {"d day days", 86400}},
                    lower_case(symbol));
}

std::optional<double> size_unit(std::string_view symbol) {
  return prefixed_among({{"B bytes", 1}}, symbol);
}

std::optional<double> bandwidth_unit(std::string_view symbol) {
  // "gb/s" comes from typing in lower case, and so may stand for either.
  if (symbol.ends_with("b/s") && symbol != "kb/s" && symbol == lower_case(symbol)) return {};
  return prefixed_among({{"B/s Bps", 1}, {"b/s bps bit/s", 1.0 / 8}}, symbol);
}

std::optional<double> flop_rate_unit(std::string_view symbol) {
  return prefixed_among({{"flops flop/s ops", 1}}, lower_case(symbol));
}

std::optional<double> power_unit(std::string_view symbol) {
  return size_among({{"W w", 1}, {"kW kw KW", 1e3}, {"MW", 1e6}, {"GW", 1e9}}, symbol);
}

double amount_in_si(const Value& value, UnitReader unit_size, std::string_view wanted) {
  constexpr double largest_amount = 1e24;
  if (!value.is_text() && !value.is_number()) value.fail(fmt::format("expected {}", wanted));
  const std::string text = value.as_text();
  const std::size_t unit_start = text.find_last_of("0123456789") + 1;
  const std::string_view digits = trim(std::string_view(text).substr(0, unit_start));
  const std::string_view symbol = trim(std::string_view(text).substr(unit_start));
  const LocalNumber number(digits, DecimalMark::unknown, false);
  const bool in_range = number.within(0, largest_amount);
  if (in_range && symbol.empty() && number.value() == 0) return 0;
  const auto size = unit_size(symbol);
  if (!size || digits.empty()) {
    value.fail(fmt::format("{} {}; write {}", in_quotes(text),
                           symbol.empty() ? "has no unit" : "is not understood", wanted));
  }
  if (!in_range) number.refuse(value.place(), 0, largest_amount);
  return number.value() * *size;
}

}  // namespace

double Value::as_share(double low, double high) const {
  const std::string text = as_text();
  const auto percent =
      text.ends_with('%') ? parse_number(trim(text.substr(0, text.size() - 1))) : std::nullopt;
  Value share = percent ? Value(*percent / 100) : *this;
  share.set_place(place());
  return share.as_number(low, high);
}

Duration Value::as_duration() const {
  return Duration(amount_in_si(*this, time_unit, "a time such as '50 ms' (ns, us, ms, s, min, h)"));
}

Bytes Value::as_bytes() const {
  return Bytes(amount_in_si(*this, size_unit, "a size such as '96 GB' or '80 GiB'"));
}

Bandwidth Value::as_bandwidth() const {
  return Bandwidth(amount_in_si(*this, bandwidth_unit,
                                "a bandwidth such as '400 Gb/s' (bits) or '50 GB/s' (bytes)"));
}

FlopRate Value::as_flop_rate() const {
  return FlopRate(amount_in_si(*this, flop_rate_unit, "a rate such as '989 TFLOPS' or '9 PFLOPS'"));
}

Power Value::as_power() const {
  return Power(amount_in_si(*this, power_unit, "a power such as '700 W' or '10.2 kW'"));
}

}  // namespace rackcast
