#include "base/io/encoding.hpp"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <array>
#include <span>
#include <stdexcept>

namespace rackcast {
namespace {

/// ICU's other guesses for a few accents among figures are all Windows-1252, of which its Latin-1
/// lacks the euro sign.
std::string encoding_of(const std::string& sample) {
  constexpr int confidence_in_any_bytes = 10;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), sample.data(), static_cast<int>(sample.size()), &status);
  int count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, count)) {
    std::string name = ucsdet_getName(match, &status);
    if (name.starts_with("UTF-") && ucsdet_getConfidence(match, &status) > confidence_in_any_bytes)
      return name;
  }
  return "windows-1252";
}

/// Such bytes are the same in UTF-8 and Windows-1252, so they cannot tell the two apart.
bool is_ascii(std::string_view bytes) {
  // A fixed count of bytes at a time, which compiles to vector instructions.
  constexpr std::size_t stride = 64;
  unsigned char seen = 0;
  std::string_view rest = bytes;
  for (; rest.size() >= stride; rest.remove_prefix(stride)) {
    for (std::size_t at = 0; at < stride; ++at) seen |= rest[at];
  }
  for (const char byte : rest) seen |= byte;
  return seen < 0x80 && bytes.find('\0') == std::string_view::npos;
}

}  // namespace

struct Decoder::Converters {
  icu::LocalUConverterPointer from;
  icu::LocalUConverterPointer to;
  std::array<UChar, 1024> pivot{};
  UChar* pivot_read = pivot.data();
  UChar* pivot_written = pivot.data();
};

Decoder::Decoder() = default;
Decoder::~Decoder() = default;

void Decoder::append(std::string_view bytes, bool is_last, std::string& text) {
  UErrorCode status = U_ZERO_ERROR;
  if (!converters_) {
    if (is_ascii(bytes)) return static_cast<void>(text += bytes);
    converters_ = std::make_unique<Converters>();
    const std::string sample = std::string(bytes) + (is_last ? "\n" : "");
    converters_->from.adoptInstead(ucnv_open(encoding_of(sample).c_str(), &status));
    converters_->to.adoptInstead(ucnv_open("UTF-8", &status));
  }
  Converters& state = *converters_;
  constexpr std::size_t most_bytes_for_a_byte = 3;
  const std::size_t before = text.size();
  text.resize(before + most_bytes_for_a_byte * (bytes.size() + sizeof(char32_t)));
  char* written = text.data() + before;
  const char* read = bytes.data();
  ucnv_convertEx(state.to.getAlias(), state.from.getAlias(), &written, text.data() + text.size(),
                 &read, read + bytes.size(), state.pivot.data(), &state.pivot_read,
                 &state.pivot_written, state.pivot.data() + state.pivot.size(), /*reset=*/0,
                 /*flush=*/static_cast<UBool>(is_last), &status);
  if (U_FAILURE(status) != 0)
    throw std::runtime_error(std::string("cannot decode text: ") + u_errorName(status));
  text.resize(written - text.data());
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  return icu::UnicodeString::fromUTF8(text).toUTF8String(valid);
}

}  // namespace rackcast
