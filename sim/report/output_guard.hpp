// Keeps a command's outputs from replacing its inputs, each other, or measurements.
#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "base/io/files.hpp"

namespace rackcast {

/// Bad input, but no InputError: a sweep or a table of runs would take that for one row's fault.
class OutputClash : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Inputs are read before any work is done, so an output that is claimed first is refused in time.
class OutputGuard {
 public:
  /// `option` names the output in errors. Throws OutputClash, now or when the file is read.
  void claim(const std::string& option, const std::string& path);

 private:
  void note_input(const std::string& path);

  std::map<std::string, std::string> outputs_;  ///< The option that names each path.
  std::set<std::string> inputs_;
  bool inspecting_ = false;  ///< What is read is an output's old content.
  ReadWatch watch_{[this](const std::string& path) { note_input(path); }};
};

}  // namespace rackcast
