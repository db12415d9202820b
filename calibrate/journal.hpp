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

class Journal {
 public:
  /// Reads what is there, and marks the folder as this subject's. Throws an InputError, and changes
  /// nothing, where it holds tables from another kind of cluster or that this program did not
  /// write.
  Journal(std::string folder, Subject subject, Layout layout);

  /// The time already recorded for this job.
  std::optional<Duration> find(const Stage& stage, const Job& job) const;
  /// The row is with the operating system when this returns.
  void append(const Stage& stage, const Job& job, const Timing& timing, int rank);
  /// Users correct cluster.yaml by hand, so it is written only while it is as this left it. Returns
  /// whether it was.
  bool write_cluster(const std::string& text) const;
  /// The GPUs of a survey job's group, as "node7:3 node8:3".
  std::string where(const Stage& stage, const Job& job) const;
  std::string path(std::string_view name) const;

 private:
  /// By column. There may be more than the row's table has.
  std::map<std::string_view, std::string> cells_of(const Stage& stage, const Job& job) const;

  std::string folder_;
  Subject subject_;
  Layout layout_;
  std::map<std::string, Duration> recorded_;
  std::map<std::string_view, std::ofstream> open_files_;
};

}  // namespace rackcast::bench
