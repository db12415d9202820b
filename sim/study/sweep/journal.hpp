// The file in which a sweep keeps its finished points, so that a killed one resumes.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "sim/study/sweep/table.hpp"

namespace rackcast {

/// A first line with the format and the sweep's fingerprint, then a row a line in any order.
class SweepJournal {
 public:
  /// Adds the saved rows to `table`, leaving out one that a kill or a full disk cut short. Refuses
  /// a file of another sweep instead of overwriting it.
  SweepJournal(std::string path, PointTable& table);

  /// Where the saved rows went, if they are no longer what the simulation gives. All points then
  /// run again, so that no result mixes two models.
  const std::optional<std::string>& outdated() const { return outdated_; }

  /// The row has reached the operating system when this returns.
  void append(const SweepRow& row) { write(to_line(row)); }
  /// For when the results are safely written.
  void remove() { std::remove(path_.c_str()); }

 private:
  std::size_t restore(const std::string& heading, PointTable& table);
  std::size_t set_aside();
  void write(std::string_view text);
  [[noreturn]] void fail_to_write() const;

  std::string path_;
  std::optional<std::string> outdated_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace rackcast
