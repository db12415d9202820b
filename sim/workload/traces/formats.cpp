#include "sim/workload/traces/formats.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <filesystem>

#include "base/text.hpp"

namespace rackcast::traces {

LogFiles log_files(const std::string& path) {
  namespace fs = std::filesystem;
  constexpr std::size_t most_files = 1'000'000;
  // With what logrotate adds.
  static const RE2 log_name(R"((?i).*\.(json|jsonl|ndjson|csv|tsv|log|prom)([.-]\d+)?(\.gz)?)",
                            RE2::Latin1);
  if (!is_folder(path)) return {{path}};
  LogFiles files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "__MACOSX") {
      entry.disable_recursion_pending();
    } else if (is_file(entry->path())) {
      RE2::FullMatch(name, log_name) ? files.paths.push_back(entry->path())
                                     : static_cast<void>(++files.others);
    }
    if (files.paths.size() + files.others > most_files)
      throw InputError(
          {path}, fmt::format("holds more files than the limit of {}", with_commas(most_files)));
  }
  if (error) throw InputError({path}, "cannot be listed: " + error.message());
  if (files.paths.empty())
    throw InputError(
        {path}, "holds no file that ends in .json, .jsonl, .ndjson, .csv, .tsv, .log or .prom");
  std::ranges::sort(files.paths);
  for (const std::string& plain : files.paths) {
    if (std::ranges::binary_search(files.paths, plain + ".gz"))
      throw InputError({plain}, "is in the folder both plain and gzipped; keep one");
  }
  return files;
}

void read_logs(Collector& collector) {
  const LogFiles files = log_files(collector.options().path);
  collector.reading().files = static_cast<int>(files.paths.size());
  collector.reading().other_files = files.others;
  int conversations = 0;
  for (const std::string& path : files.paths) {
    LogFile file{path, LineReader(path), conversations};
    const std::string_view start = file.lines.peek();
    if (trim(start).empty() && files.paths.size() > 1) continue;
    const auto read = is_json(start)         ? read_json
                      : is_prometheus(start) ? read_prometheus
                      : is_access_log(start) ? read_access_log
                                             : read_csv;
    read(file, collector);
    conversations = file.conversations_before;
  }
}

}  // namespace rackcast::traces
