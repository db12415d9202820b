// Bytes as UTF-8, through ICU.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace rackcast {

/// Converts a stream of UTF-8, UTF-16 or Windows-1252, piece by piece.
class Decoder {
 public:
  Decoder();
  ~Decoder();

  /// A character may straddle two pieces.
  void append(std::string_view bytes, bool is_last, std::string& text);

 private:
  struct Converters;
  std::unique_ptr<Converters> converters_;
};

/// With U+FFFD in place of whatever is not UTF-8, as in an argument or a file's name.
std::string valid_utf8(std::string_view text);

}  // namespace rackcast
