// The files of a log, and the reader for each one's syntax.
#pragma once

#include "base/io/files.hpp"
#include "sim/workload/traces/records/collector.hpp"

namespace rackcast::traces {

/// Reads the file that the collector's options name, or the logs anywhere under that folder.
void read_logs(Collector& collector);

/// No line has been taken yet.
struct LogFile {
  const std::string& path;
  LineReader lines;
};

// Each format has a row in formats.cpp. Its `is_` function is given the start of a file.
bool is_json(std::string_view start);
void read_json(LogFile& file, Collector& collector);
bool is_prometheus(std::string_view start);
void read_prometheus(LogFile& file, Collector& collector);
bool is_access_log(std::string_view start);
void read_access_log(LogFile& file, Collector& collector);
void read_csv(LogFile& file, Collector& collector);
void read_table_rows(const Table& table, Collector& collector);

}  // namespace rackcast::traces
