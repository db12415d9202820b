// A spreadsheet formula built together with its value, so that the two cannot differ.
#pragma once

#include <optional>
#include <set>
#include <string>

namespace rackcast {

class Formula {
 public:
  Formula(double constant);
  /// A cell that holds a number, or else text that says it is unknown.
  static Formula cell(const std::string& name, std::optional<double> value);
  /// The cell, or 0 where it is unknown.
  static Formula or_zero(const Formula& cell);
  /// The product of two cells. None of a thing costs nothing, even at an unknown price.
  static Formula count_times(const Formula& count, const Formula& price);
  /// `first` where it is known, and else `second`.
  static Formula either(const Formula& first, const Formula& second);
  /// `chosen` where the text cell holds `wanted`, and else `other`.
  static Formula if_text(const std::string& name, const std::string& text,
                         const std::string& wanted, const Formula& chosen, const Formula& other);

  /// Unknown where any cell that it needs is, or a divisor is not positive.
  std::optional<double> value() const { return value_; }
  /// Starts with "=". Gives the text "unknown" where the value is unknown; a blank is not zero.
  std::string text() const { return "=" + guarded(); }

  friend Formula operator+(const Formula& a, const Formula& b) { return joined(a, '+', b); }
  friend Formula operator-(const Formula& a, const Formula& b) { return joined(a, '-', b); }
  friend Formula operator*(const Formula& a, const Formula& b) { return joined(a, '*', b); }
  friend Formula operator/(const Formula& a, const Formula& b) { return joined(a, '/', b); }

 private:
  enum class Binding : char { sum, product, atom };

  Formula(std::string expression, std::optional<double> value);
  static Formula joined(const Formula& a, char sign, const Formula& b);
  std::string guarded() const;

  std::string expression_;
  std::optional<double> value_;
  Binding binding_ = Binding::atom;
  std::set<std::string> cells_;     ///< Must hold numbers.
  std::set<std::string> divisors_;  ///< Must be positive.
};

}  // namespace rackcast
