// The accessors of Value that read an amount and its unit.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/io/local_number.hpp"
#include "base/text.hpp"
#include "base/value.hpp"

namespace rackcast {
namespace {

struct Unit {
  std::string_view symbol;
  double size;
};

/// Gives a unit's size in SI, or nothing for a unit of another kind.
using UnitReader = std::optional<double> (*)(std::string_view symbol);

std::optional<double> size_among(std::span<const Unit> units, std::string_view symbol) {
  const auto found = std::ranges::find(units, symbol, &Unit::symbol);
  return found == units.end() ? std::nullopt : std::optional(found->size);
}

/// The prefix of `symbol`, which must end in `base`, times `size`. No prefix here is below one, so
/// its letter case carries no meaning.
std::optional<double> prefixed(std::string_view symbol, std::string_view base, double size) {
  constexpr std::array<Unit, 11> prefixes{{{"", 1},
                                           {"k", 1e3},
                                           {"m", 1e6},
                                           {"g", 1e9},
                                           {"t", 1e12},
                                           {"p", 1e15},
                                           {"ki", 0x1p10},
                                           {"mi", 0x1p20},
                                           {"gi", 0x1p30},
                                           {"ti", 0x1p40},
                                           {"pi", 0x1p50}}};
  if (!symbol.ends_with(base)) return std::nullopt;
  symbol.remove_suffix(base.size());
  const auto factor = size_among(prefixes, lower_case(symbol));
  return factor ? std::optional(*factor * size) : std::nullopt;
}

std::optional<double> prefixed_among(std::span<const Unit> bases, std::string_view symbol) {
  for (const Unit& base : bases) {
    if (const auto size = prefixed(symbol, base.symbol, base.size)) return size;
  }
  return std::nullopt;
}

std::optional<double> time_unit(std::string_view symbol) {
  constexpr std::array<Unit, 19> units{{{"ns", 1e-9},
                                        {"us", 1e-6},
                                        {"\u00B5s", 1e-6},
                                        {"\u03BCs", 1e-6},
                                        {"ms", 1e-3},
                                        {"s", 1},
                                        {"sec", 1},
                                        {"second", 1},
                                        {"seconds", 1},
                                        {"min", 60},
                                        {"minute", 60},
                                        {"minutes", 60},
                                        {"h", 3600},
                                        {"hr", 3600},
                                        {"hour", 3600},
                                        {"hours", 3600},
                                        {"d", 86400},
                                        {"day", 86400},
                                        {"days", 86400}}};
  return size_among(units, lower_case(symbol));
}

std::optional<double> size_unit(std::string_view symbol) {
  constexpr std::array<Unit, 2> bases{{{"B", 1}, {"bytes", 1}}};
  return prefixed_among(bases, symbol);
}

std::optional<double> bandwidth_unit(std::string_view symbol) {
  constexpr double bit = 0.125;
  constexpr std::array<Unit, 5> bases{
      {{"B/s", 1}, {"Bps", 1}, {"b/s", bit}, {"bps", bit}, {"bit/s", bit}}};
  // "gb/s" comes from typing in lower case, and so may stand for either.
  if (symbol.ends_with("b/s") && symbol != "kb/s" && symbol == lower_case(symbol)) return {};
  return prefixed_among(bases, symbol);
}

std::optional<double> flop_rate_unit(std::string_view symbol) {
  constexpr std::array<Unit, 3> bases{{{"flops", 1}, {"flop/s", 1}, {"ops", 1}}};
  return prefixed_among(bases, lower_case(symbol));
}

std::optional<double> power_unit(std::string_view symbol) {
  constexpr std::array<Unit, 7> units{
      {{"W", 1}, {"w", 1}, {"kW", 1e3}, {"kw", 1e3}, {"KW", 1e3}, {"MW", 1e6}, {"GW", 1e9}}};
  return size_among(units, symbol);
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
