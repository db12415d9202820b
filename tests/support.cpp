#include "tests/support.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/document.hpp"

namespace rackcast::testing {
namespace {

std::string bytes_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace

Value yaml(std::string_view text) { return parse_yaml(text, "test.yaml"); }

std::string source_path(const std::string& relative) { return RACKCAST_SOURCE_DIR "/" + relative; }

std::string binary_path(const std::string& relative) { return RACKCAST_BINARY_DIR "/" + relative; }

std::string shared_path(const std::string& relative) {
  const char* folder = std::getenv("RACKCAST_SHARED");
  return (folder != nullptr ? std::string(folder) : source_path("../shared")) + "/" + relative;
}

bool has_shared() { return std::filesystem::is_directory(shared_path("measurements")); }

Scratch::Scratch() : folder_(std::filesystem::temp_directory_path() / "rackcast-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::path(const std::string& name) const { return folder_ + "/" + name; }

std::string Scratch::write(const std::string& name, std::string_view content) const {
  std::string file = path(name);
  std::filesystem::create_directories(std::filesystem::path(file).parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

::testing::AssertionResult contains(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '"' << part << "\" is not in: " << text.substr(0, 2000);
}

Outcome shell(const std::string& command) {
  const Scratch scratch;
  const std::string line = fmt::format(
      "cd '{}' && PATH='{}':\"$PATH\" bash '{}' >'{}' 2>'{}' </dev/null", source_path(""),
      binary_path(""), scratch.write("command", command), scratch.path("out"), scratch.path("err"));
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, bytes_of(scratch.path("out")),
          bytes_of(scratch.path("err"))};
}

}  // namespace rackcast::testing
