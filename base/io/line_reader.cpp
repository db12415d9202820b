// LineReader: gzip, text encodings and line ends.
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/io/encoding.hpp"
#include "base/io/files.hpp"

namespace rackcast {
namespace {

constexpr unsigned chunk_bytes = 1 << 16;
constexpr std::size_t most_line_bytes = 64'000'000;

/// What a file that is not text appears to be, from its first bytes.
std::string_view binary_format(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> signatures{{
      {"PK\x03\x04", "a workbook or zip archive; save it as CSV, or unpack it"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
      {"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd; unpack it, or use gzip"},
      {"\xFD"
       "7zXZ",
       "compressed with xz; unpack it, or use gzip"},
      {"BZh91AY", "compressed with bzip2; unpack it, or use gzip"},
  }};
  for (const auto& [signature, format] : signatures) {
    if (start.starts_with(signature)) return format;
  }
  return {};
}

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
    if (const auto format = is_first ? binary_format(chunk) : ""; !format.empty())
      fail(fmt::format("not a text file: it is {}", format));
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
