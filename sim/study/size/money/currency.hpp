// Sums of money as scenarios and sentences write them. A currency is a label, and is never
// converted.
#pragma once

#include <map>
#include <string>

#include "base/settings/types.hpp"

namespace rackcast {

inline constexpr std::string_view dollars_code = "USD";

namespace setting {
/// "300k USD", "$2.50/h", "0.2 EUR/kWh": an amount for each `per` ("", "h", "kWh", "kW/month",
/// "year", "M").
Type<double> money(std::string_view per = "");
}  // namespace setting

/// Where each currency was first met.
class Currencies {
 public:
  /// Takes every sum within `value`, which has been read as money.
  void note(const Value& value);
  void add(const Currencies& others) {
    places_.insert(others.places_.begin(), others.places_.end());
  }
  /// Dollars where there is none. Throws an InputError where there are several.
  std::string only() const;

 private:
  std::map<std::string, Place> places_;
};

/// "$1,234" or "1,234 EUR", of an amount that is already text.
std::string with_currency(const std::string& amount, std::string_view currency);
std::string sum_text(double amount, std::string_view currency);

}  // namespace rackcast
