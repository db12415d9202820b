#include "sim/study/size/money/currency.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace rackcast {
namespace {

/// Of ISO 4217.
constexpr std::string_view currency_codes =
    "USD EUR GBP JPY CNY INR KRW CHF CAD AUD NZD SGD HKD TWD SEK NOK DKK ISK PLN CZK HUF RON TRY "
    "ILS AED SAR QAR KWD BRL MXN CLP COP ARS ZAR NGN KES EGP IDR MYR THB VND PHP PKR UAH KZT";
constexpr auto currency_signs = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"$", "USD"}, {"€", "EUR"}, {"£", "GBP"}, {"₹", "INR"}});

/// Takes the currency out of `amount`. Empty where it has none, or two.
std::string take_currency(std::string& amount) {
  std::string found;
  for (const std::string_view code : split_words(currency_codes)) {
    const std::size_t at = lower_case(amount).rfind(lower_case(code));
    if (at == std::string::npos || (at != 0 && at + code.size() != amount.size())) continue;
    amount.erase(at, code.size());
    found = code;
    break;
  }
  for (const auto& [sign, code] : currency_signs) {
    if (amount.find(sign) == std::string::npos) continue;
    if (!found.empty() && found != code) return "";
    amount = replace_all(amount, sign, "");
    found = code;
  }
  return found;
}

std::pair<std::string, std::string> sum_and_unit(const Value& value) {
  const std::string text = replace_all(value.as_text(), " ", "");
  const std::size_t slash = std::min(text.find('/'), text.size());
  return {text.substr(0, slash), lower_case(text.substr(slash))};
}

double read_money(const Value& value, std::string_view per) {
  auto [bare, unit] = sum_and_unit(value);
  const bool right_unit = replace_all(replace_all(unit, "hour", "h"), "hr", "h") ==
                          (per.empty() ? "" : "/" + lower_case(per));
  if (take_currency(bare).empty() || !right_unit) {
    value.fail(fmt::format(
        "expected dollars, or another currency's code, with their unit, as in \"{} USD{}{}\"",
        per.empty() ? "300k" : "2.5", per.empty() ? "" : "/", per));
  }
  // No one quotes a server or a year to a tenth of a cent, so "300,000" cannot be 300.
  const auto groups = split(bare, ',');
  const bool is_large = per.empty() || per == "year";
  const bool grouped = is_large && groups.size() == 2 && groups.back().size() == 3 &&
                       bare.find('.') == std::string::npos;
  Value amount(grouped ? replace_all(bare, ",", "") : bare);
  amount.set_place(value.place());
  if (is_large || per.ends_with("month")) amount.refuse_grouping_point();
  return amount.as_number(0, 1e15);
}

}  // namespace

setting::Type<double> setting::money(std::string_view per) {
  return {
      [per](const Value& value) { return read_money(value, per); }, {}, schema::ref("quantity")};
}

void Currencies::note(const Value& value) {
  if (value.is_map()) {
    for (const auto& entry : value.entries()) note(entry.value);
  } else if (value.is_text()) {
    std::string amount = sum_and_unit(value).first;
    const std::string code = take_currency(amount);
    if (!code.empty()) places_.try_emplace(code, value.place());
  }
}

std::string Currencies::only() const {
  if (places_.empty()) return std::string(dollars_code);
  const auto& [first, place] = *places_.begin();
  if (places_.size() == 1) return first;
  const auto& [other, other_place] = *places_.rbegin();
  throw InputError(place,
                   fmt::format("is in {}, but {} is in {}; rackcast converts no currency, so "
                               "give every sum in one",
                               first, other_place.key, other));
}

std::string with_currency(const std::string& amount, std::string_view currency) {
  return currency == dollars_code ? "$" + amount : fmt::format("{} {}", amount, currency);
}

std::string sum_text(double amount, std::string_view currency) {
  return with_currency(with_commas(amount), currency);
}

}  // namespace rackcast
