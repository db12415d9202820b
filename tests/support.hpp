// Helpers for all tests: scratch files, the outside data folder, and running the programs.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>

#include "base/value.hpp"

namespace rackcast::testing {

/// Parses YAML written in a test, as the file "test.yaml".
Value yaml(std::string_view text);

/// A path in the checkout.
std::string source_path(const std::string& relative);
/// A path in the build folder.
std::string binary_path(const std::string& relative);
/// A path under ../shared, or under $RACKCAST_SHARED where that is set.
std::string shared_path(const std::string& relative);
bool has_shared();

/// A folder that is removed with this object.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string path(const std::string& name) const;
  /// Returns the file's path.
  std::string write(const std::string& name, std::string_view content) const;

 private:
  std::string folder_;
};

/// The message of the exception that `action` throws; empty where it throws none.
std::string error_of(const std::function<void()>& action);
::testing::AssertionResult contains(const std::string& text, std::string_view part);

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a shell command from the checkout, with the build folder first on PATH.
Outcome shell(const std::string& command);

/// Goes before a command. Open MPI does not free what it allocates at start-up.
inline const std::string on_three_ranks =
    "ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 "
    "OMPI_MCA_oob_tcp_if_include=lo timeout 120 mpirun --allow-run-as-root --oversubscribe -np 3 ";

}  // namespace rackcast::testing

#define SKIP_WITHOUT_SHARED() \
  if (!::rackcast::testing::has_shared()) GTEST_SKIP() << "the ../shared data folder is absent"
