// Reading text however it was saved, and writing files whole or not at all.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace rackcast {

/// Streams a file's lines as UTF-8 without their ends. Takes gzip, a BOM, UTF-16, CRLF and CR.
class LineReader {
 public:
  explicit LineReader(const std::string& path);
  ~LineReader();
  LineReader(LineReader&& other) noexcept;
  LineReader& operator=(LineReader&& other) noexcept;

  /// The view holds until the next call.
  bool next(std::string_view& line);
  int line_number() const;
  /// Some of the text that comes next, without taking it; a pipe cannot be opened twice.
  std::string_view peek();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// While it lives, it is told of each file that any thread is about to read, and may throw.
class ReadWatch {
 public:
  explicit ReadWatch(std::function<void(const std::string& path)> watcher);
  ~ReadWatch();
  ReadWatch(const ReadWatch&) = delete;
  ReadWatch& operator=(const ReadWatch&) = delete;

  /// LineReader does this itself.
  static void announce(const std::string& path);

 private:
  std::function<void(const std::string&)> watcher_;
};

/// The whole file as LineReader reads it, with "\n" line ends.
std::string read_text(const std::string& path, std::size_t most_bytes = 256'000'000);
/// Writes beside `path` and renames. Throws std::runtime_error and leaves nothing on failure.
void write_file(const std::string& path, std::string_view content);
/// The same for a large file, whose `parts` are given one by one to the sink that it is passed.
using TextSink = std::function<void(std::string_view)>;
void write_file_in_parts(const std::string& path,
                         const std::function<void(const TextSink&)>& parts);
/// Whether both lead to one file, by any path or link, or would once it is made.
bool is_same_file(const std::string& a, const std::string& b);
bool is_file(const std::string& path);
bool is_folder(const std::string& path);
/// Without its folder: enough for a message that may end up in a report.
std::string file_name(const std::string& path);
/// `path` taken from the folder that holds `origin_file`; absolute paths stay as they are.
std::string path_beside(const std::string& origin_file, const std::string& path);

}  // namespace rackcast
