// The output folder's tables: a row is appended as soon as it is measured, and read back to resume.
#pragma once

#include <fstream>
#include <map>

#include "calibrate/plan/plan.hpp"

namespace rackcast::bench {

/// What the rows say of where they were measured. A folder holds the rows of one subject.
struct Subject {
  std::string gpu;
  std::string engine;
  std::string cluster;
  std::string library;
};

struct TableFile {
  std::string_view name;
  std::string_view header;
};

class Journal {
 public:
  /// Reads what is there and changes nothing. Throws an InputError where `folder` holds tables
  /// from another kind of cluster, or ones that this program did not write.
  Journal(std::string folder, Subject subject, Layout layout);

  /// The time already recorded for this job.
  std::optional<Duration> find(const Stage& stage, const Job& job) const;
  /// Makes the folder and marks it as this subject's. Comes before any `append`.
  void open() const;
  /// The row is with the operating system when this returns.
  void append(const Stage& stage, const Job& job, const Timing& timing, int rank);
  /// Users correct cluster.yaml by hand, so it is written only while it is as this left it. Returns
  /// whether it was.
  bool write_cluster(const std::string& text) const;
  /// The GPUs of a survey job's group, as "node7:3 node8:3".
  std::string where(const Stage& stage, const Job& job) const;
  std::string path(std::string_view name) const;

 private:
  struct Row;
  Row row_of(const Stage& stage, const Job& job) const;
  std::string manifest() const;
  void load(const TableFile& table);

  std::string folder_;
  Subject subject_;
  Layout layout_;
  std::map<std::string, Duration> recorded_;
  /// Of each table, the bytes up to its last whole line; a killed run may leave half of one.
  std::map<std::string_view, std::size_t> whole_bytes_;
  std::map<std::string_view, std::ofstream> open_files_;
};

}  // namespace rackcast::bench
