#include "base/io/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace rackcast {
namespace {

[[noreturn]] void fail_to_spool() {
  throw std::system_error(
      errno, std::generic_category(),
      "cannot keep a long list of requests in a temporary file; set TMPDIR to a folder with room");
}

}  // namespace

TemporaryFile::TemporaryFile() {
  std::error_code absent;
  std::string path = std::filesystem::temp_directory_path(absent) / "rackcast-XXXXXX";
  errno = absent.value();
  if (!absent) file_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (file_ < 0) fail_to_spool();
  ::unlink(path.c_str());
}

TemporaryFile::~TemporaryFile() { ::close(file_); }

void TemporaryFile::append(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_, bytes.data(), bytes.size());
    if (count <= 0) fail_to_spool();
    bytes = bytes.subspan(count);
  }
}

void TemporaryFile::read(std::size_t offset, std::span<std::byte> bytes) const {
  if (::pread(file_, bytes.data(), bytes.size(), static_cast<off_t>(offset)) != std::ssize(bytes))
    fail_to_spool();
}

}  // namespace rackcast
