// Numbers as people in different countries write them: 1,234.5 and 1.234,5 and 1 234,5.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.hpp"

namespace rackcast {

enum class DecimalMark : std::uint8_t { unknown, point, comma };

/// The mark that `text` proves: "0,5" a comma, "1,234.5" a point, "1,234" and "12" neither.
DecimalMark decimal_mark_of(std::string_view text);

/// Whether the point in `text` may as well part thousands, as in "2.000".
bool point_may_group(std::string_view text);

/// A number with either mark and any digit grouping. `mark` settles "1,234" and "1.234".
class LocalNumber {
 public:
  /// Where `mark` is unknown and the number must be `whole`, such a separator groups thousands.
  LocalNumber(std::string_view text, DecimalMark mark, bool whole);

  /// Whether the text is such a number, in [low, high].
  bool within(double low, double high) const { return valid_ && value_ >= low && value_ <= high; }
  double value() const { return value_; }
  /// Throws the InputError that says why `within` is false.
  [[noreturn]] void refuse(const Place& place, double low, double high) const;

 private:
  std::string_view text_;
  double value_ = 0;
  bool whole_;
  bool valid_ = false;
  bool ambiguous_ = false;
};

}  // namespace rackcast
