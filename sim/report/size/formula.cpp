#include "sim/report/size/formula.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "sim/report/figure_text.hpp"

namespace rackcast {

Formula::Formula(double constant) : Formula(number_text(constant), constant) {}

Formula::Formula(std::string expression, std::optional<double> value)
    : expression_(std::move(expression)), value_(value) {}

Formula Formula::cell(const std::string& name, std::optional<double> value) {
  Formula formula(name, value);
  formula.cells_.insert(name);
  return formula;
}

Formula Formula::or_zero(const Formula& cell) {
  return {"N(" + cell.expression_ + ")", cell.value_.value_or(0)};
}

Formula Formula::count_times(const Formula& count, const Formula& price) {
  const Formula product = count * price;
  return {fmt::format("IF({}=0,0,{})", count.expression_, product.guarded()),
          count.value_ == 0 ? 0 : product.value_};
}

Formula Formula::either(const Formula& first, const Formula& second) {
  return {fmt::format("IF(ISNUMBER({0}),{0},{1})", first.expression_, second.guarded()),
          first.value_ ? first.value_ : second.value_};
}

Formula Formula::if_text(const std::string& name, const std::string& text,
                         const std::string& wanted, const Formula& chosen, const Formula& other) {
  return {fmt::format("IF({}=\"{}\",{},{})", name, wanted, chosen.expression_, other.expression_),
          text == wanted ? chosen.value_ : other.value_};
}

Formula Formula::joined(const Formula& a, char sign, const Formula& b) {
  const Binding binding = sign == '+' || sign == '-' ? Binding::sum : Binding::product;
  const auto operand = [](const Formula& one, bool enclosed) {
    return enclosed ? "(" + one.expression_ + ")" : one.expression_;
  };
  Formula result = a;
  result.expression_ = operand(a, a.binding_ < binding) + sign + operand(b, b.binding_ <= binding);
  result.binding_ = binding;
  result.cells_.insert(b.cells_.begin(), b.cells_.end());
  result.divisors_.insert(b.divisors_.begin(), b.divisors_.end());
  if (sign == '/' && !b.cells_.empty()) result.divisors_.insert(b.expression_);
  result.value_.reset();
  if (a.value_ && b.value_ && (sign != '/' || *b.value_ > 0)) {
    const double left = *a.value_;
    const double right = *b.value_;
    result.value_ = sign == '+'   ? left + right
                    : sign == '-' ? left - right
                    : sign == '*' ? left * right
                                  : left / right;
  }
  return result;
}

std::string Formula::guarded() const {
  std::string text = expression_;
  for (const std::string& divisor : divisors_)
    text = fmt::format("IF({}>0,{},\"{}\")", divisor, text, unknown_text);
  if (cells_.empty()) return text;
  const std::vector<std::string> names(cells_.begin(), cells_.end());
  return fmt::format("IF(COUNT({})={},{},\"{}\")", join(names, ","), names.size(), text,
                     unknown_text);
}

}  // namespace rackcast
