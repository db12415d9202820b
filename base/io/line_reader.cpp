// LineReader: gzip, text encodings and line ends.
#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/io/files.hpp"

namespace rackcast {
namespace {

constexpr unsigned chunk_bytes = 1 << 16;
constexpr std::size_t most_line_bytes = 64'000'000;

/// Files that are not text, by their first bytes.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> binary_formats{{
    {"PK\x03\x04", "a workbook or zip archive; save it as CSV, or unpack it"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
    {"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; unpack it, or use gzip"},
    {"\xFD\x37zXZ", "compressed with xz; unpack it, or use gzip"},
    {"BZh91AY", "compressed with bzip2; unpack it, or use gzip"},
}};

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

/// Converts a stream of UTF-8, UTF-16 or Windows-1252 to UTF-8, piece by piece.
struct Decoder {
  icu::LocalUConverterPointer from;
  icu::LocalUConverterPointer to;
  std::array<UChar, 1024> pivot{};
  UChar* pivot_read = pivot.data();
  UChar* pivot_written = pivot.data();

  /// A character may straddle two pieces.
  void append(std::string_view bytes, bool is_last, std::string& text) {
    UErrorCode status = U_ZERO_ERROR;
    if (from.getAlias() == nullptr) {
      if (is_ascii(bytes)) return static_cast<void>(text += bytes);
      const std::string sample = std::string(bytes) + (is_last ? "\n" : "");
      from.adoptInstead(ucnv_open(encoding_of(sample).c_str(), &status));
      to.adoptInstead(ucnv_open("UTF-8", &status));
    }
    constexpr std::size_t most_bytes_for_a_byte = 3;
    const std::size_t before = text.size();
    text.resize(before + most_bytes_for_a_byte * (bytes.size() + sizeof(char32_t)));
    char* written = text.data() + before;
    const char* read = bytes.data();
    ucnv_convertEx(to.getAlias(), from.getAlias(), &written, text.data() + text.size(), &read,
                   read + bytes.size(), pivot.data(), &pivot_read, &pivot_written,
                   pivot.data() + pivot.size(), /*reset=*/0,
                   /*flush=*/static_cast<UBool>(is_last), &status);
    if (U_FAILURE(status) != 0)
      throw std::runtime_error(std::string("cannot decode text: ") + u_errorName(status));
    text.resize(written - text.data());
  }
};

}  // namespace

struct LineReader::State {
  std::string path;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file{nullptr, gzclose};
  Decoder decoder;
  bool opened = false;
  std::string raw = std::string(chunk_bytes, '\0');
  std::string text;  ///< Decoded, with "\n" line ends; what is before `start` is consumed.
  std::size_t start = 0;
  bool after_return = false;
  int line = 0;

  [[noreturn]] void fail(std::string_view message) const {
    throw InputError({path, 0, ""}, std::string(message));
  }

  void unify_line_ends(std::size_t from) {
    const bool split_pair = after_return && text.size() > from && text[from] == '\n';
    after_return = text.ends_with('\r');
    std::size_t kept = from;
    for (std::size_t at = from + (split_pair ? 1 : 0); at < text.size();) {
      const std::size_t end = std::min(text.find('\r', at), text.size());
      std::memmove(&text[kept], &text[at], end - at);
      kept += end - at;
      at = end + 1;
      if (end < text.size() && text[at] != '\n') text[kept++] = '\n';
    }
    text.resize(kept);
  }

  /// Drops the consumed text and decodes one more chunk. False at the end of the file.
  bool refill() {
    text.erase(0, start);
    start = 0;
    const int count = gzread(file.get(), raw.data(), chunk_bytes);
    int status = Z_OK;
    gzerror(file.get(), &status);
    if (status == Z_ERRNO) fail(fmt::format("cannot be read: {}", std::strerror(errno)));
    if (status != Z_OK) fail("the gzip data is damaged or cut short; copy the file again");
    if (count <= 0) return false;
    const std::string_view chunk(raw.data(), count);
    const bool is_first = !std::exchange(opened, true);
    for (const auto& [signature, format] : binary_formats) {
      if (is_first && chunk.starts_with(signature))
        fail(fmt::format("not a text file: it is {}", format));
    }
    const std::size_t from = text.size();
    decoder.append(chunk, chunk.size() < chunk_bytes, text);
    if (constexpr std::string_view mark = "\uFEFF"; is_first && text.starts_with(mark))
      text.erase(0, mark.size());
    if (text.find('\0', from) != std::string::npos) fail("not a text file; save it as UTF-8 text");
    unify_line_ends(from);
    return true;
  }

  /// The end of the line at `start`, or npos where no text is left.
  std::size_t find_line_end() {
    for (std::size_t searched = start;;) {
      const std::size_t end = text.find('\n', searched);
      if (end != std::string::npos) return end;
      searched = text.size() - start;
      if (searched > most_line_bytes) fail("a line is longer than the limit of 64 MB");
      if (refill()) continue;
      if (text.empty()) return std::string::npos;
      text += '\n';
      return text.size() - 1;
    }
  }
};

LineReader::LineReader(const std::string& path) : state_(std::make_unique<State>()) {
  ReadWatch::announce(path);
  state_->path = path;
  if (is_folder(path)) state_->fail("is a folder; name a file");
  state_->file.reset(gzopen(path.c_str(), "rbe"));
  if (!state_->file) state_->fail(fmt::format("cannot be opened: {}", std::strerror(errno)));
}

LineReader::~LineReader() = default;
LineReader::LineReader(LineReader&& other) noexcept = default;
LineReader& LineReader::operator=(LineReader&& other) noexcept = default;

bool LineReader::next(std::string_view& line) {
  State& state = *state_;
  const std::size_t end = state.find_line_end();
  if (end == std::string::npos) return false;
  if (++state.line == INT_MAX) state.fail("has more lines than the limit of 2 billion");
  line = std::string_view(state.text).substr(state.start, end - state.start);
  state.start = end + 1;
  return true;
}

std::string_view LineReader::peek() {
  if (state_->start == state_->text.size()) state_->refill();
  return std::string_view(state_->text).substr(state_->start);
}

int LineReader::line_number() const { return state_->line; }

}  // namespace rackcast
