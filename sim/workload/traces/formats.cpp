#include "sim/workload/traces/formats.hpp"

#include <re2/re2.h>

#include <filesystem>

#include "base/text.hpp"

namespace rackcast::traces {
namespace {

struct LogFormat {
  bool (*recognises)(std::string_view start);
  void (*read)(LogFile& file, Collector& collector);
};

/// The first that recognises a file reads it.
constexpr auto log_formats = std::to_array<LogFormat>({
    {is_json, read_json},
    {is_prometheus, read_prometheus},
    {is_access_log, read_access_log},
    {[](std::string_view) { return true; }, read_csv},
});

/// In order of name. Adds the files that are no logs to `others`.
std::vector<std::string> logs_under(const std::string& path, int& others) {
  namespace fs = std::filesystem;
  constexpr std::size_t most_files = 1'000'000;
  // With what logrotate adds.
  static const RE2 log_name(R"((?i).*\.(json|jsonl|ndjson|csv|tsv|log|prom)([.-]\d+)?(\.gz)?)",
                            RE2::Latin1);
  std::vector<std::string> logs;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "__MACOSX") {
      entry.disable_recursion_pending();
    } else if (is_file(entry->path())) {
      RE2::FullMatch(name, log_name) ? logs.push_back(entry->path()) : static_cast<void>(++others);
    }
    if (logs.size() + others > most_files)
      throw InputError({path}, "holds more files than the limit of " + with_commas(most_files));
  }
  if (error) throw InputError({path}, "cannot be listed: " + error.message());
  if (logs.empty())
    throw InputError(
        {path}, "holds no file that ends in .json, .jsonl, .ndjson, .csv, .tsv, .log or .prom");
  std::ranges::sort(logs);
  for (const std::string& plain : logs) {
    if (std::ranges::binary_search(logs, plain + ".gz"))
      throw InputError({plain}, "is in the folder both plain and gzipped; keep one");
  }
  return logs;
}

}  // namespace

void read_logs(Collector& collector) {
  TraceReading& reading = collector.trace.reading;
  const std::string& named = collector.trace.options.path;
  const auto paths = is_folder(named) ? logs_under(named, reading.other_files) : std::vector{named};
  reading.files = static_cast<int>(paths.size());
  for (const std::string& path : paths) {
    LogFile file{path, LineReader(path)};
    const std::string_view start = file.lines.peek();
    if (trim(start).empty() && paths.size() > 1) continue;
    const auto fits = [&](const LogFormat& format) { return format.recognises(start); };
    std::ranges::find_if(log_formats, fits)->read(file, collector);
  }
}

}  // namespace rackcast::traces
