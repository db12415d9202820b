// A spreadsheet formula built together with its value, so that the two cannot differ.
#pragma once

#include <fmt/ranges.h>

#include <functional>
#include <set>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"

namespace rackcast {

class Formula {
 public:
  Formula(double constant) : Formula(number_text(constant), constant) {}

  /// A cell that holds a number, or else text that says it is unknown.
  static Formula cell(const std::string& name, Figure value) { return {name, value, {name}}; }

  /// The cell, or 0 where it is unknown.
  static Formula or_zero(const Formula& cell) {
    return {"N(" + cell.expression_ + ")", cell.value_.value_or(0)};
  }

  /// The product of two cells. None of a thing costs nothing, even at an unknown price.
  static Formula count_times(const Formula& count, const Formula& price) {
    const Formula product = count * price;
    return {fmt::format("IF({}=0,0,{})", count.expression_, product.guarded()),
            count.value_ == 0 ? 0 : product.value_};
  }

  /// `first` where it is known, and else `second`.
  static Formula either(const Formula& first, const Formula& second) {
    return {fmt::format("IF(ISNUMBER({0}),{0},{1})", first.expression_, second.guarded()),
            first.value_ ? first.value_ : second.value_};
  }

  /// `chosen` where the cell of this name, which now holds `text`, holds `wanted`; else `other`.
  static Formula if_text(const std::string& name, const std::string& text,
                         const std::string& wanted, const Formula& chosen, const Formula& other) {
    return {fmt::format("IF({}=\"{}\",{},{})", name, wanted, chosen.expression_, other.expression_),
            text == wanted ? chosen.value_ : other.value_};
  }

  /// Unknown where any cell that it needs is, or a divisor is not positive.
  Figure value() const { return value_; }
  /// Starts with "=". Gives the text "unknown" where the value is unknown; a blank is not zero.
  std::string text() const { return "=" + guarded(); }

  Formula operator+(const Formula& other) const { return joined('+', std::plus(), other); }
  Formula operator-(const Formula& other) const { return joined('-', std::minus(), other); }
  Formula operator*(const Formula& other) const { return joined('*', std::multiplies(), other); }
  Formula operator/(const Formula& other) const {
    Formula result = joined('/', std::divides(), other);
    if (!other.cells_.empty()) result.divisors_.insert(other.expression_);
    if (other.value_ <= 0) result.value_.reset();
    return result;
  }

 private:
  enum class Binding : char { sum, product, atom };

  Formula(std::string expression, Figure value, std::set<std::string> cells = {})
      : expression_(std::move(expression)), value_(value), cells_(std::move(cells)) {}

  Formula joined(char sign, const std::function<double(double, double)>& apply,
                 const Formula& other) const {
    const Binding binding = sign == '+' || sign == '-' ? Binding::sum : Binding::product;
    Formula result = *this;
    result.expression_ =
        operand(binding_ < binding) + sign + other.operand(other.binding_ <= binding);
    result.value_ = value_ && other.value_ ? Figure(apply(*value_, *other.value_)) : Figure();
    result.binding_ = binding;
    result.cells_.insert(other.cells_.begin(), other.cells_.end());
    result.divisors_.insert(other.divisors_.begin(), other.divisors_.end());
    return result;
  }

  std::string operand(bool enclose) const {
    return enclose ? "(" + expression_ + ")" : expression_;
  }

  std::string guarded() const {
    std::string text = expression_;
    for (const std::string& divisor : divisors_)
      text = fmt::format("IF({}>0,{},\"{}\")", divisor, text, unknown_text);
    if (cells_.empty()) return text;
    return fmt::format("IF(COUNT({})={},{},\"{}\")", fmt::join(cells_, ","), cells_.size(), text,
                       unknown_text);
  }

  std::string expression_;
  Figure value_;
  Binding binding_ = Binding::atom;
  std::set<std::string> cells_;     ///< Must hold numbers.
  std::set<std::string> divisors_;  ///< Must be positive.
};

}  // namespace rackcast
