#include "base/io/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <vector>

#include "base/error.hpp"

namespace rackcast {
namespace {

namespace fs = std::filesystem;

/// Holds back Ctrl-C and its kin in this thread, so that they cannot strand a temporary file.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;

 private:
  sigset_t before_{};
};

using Parts = std::function<void(const TextSink&)>;

/// Returns 0, or the errno of the step that failed.
int write_whole(const std::string& path, const char* mode, const Parts& parts) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) return errno;
  int error = 0;
  parts([&](std::string_view part) {
    if (error == 0 && !part.empty() &&
        std::fwrite(part.data(), 1, part.size(), file.get()) != part.size())
      error = errno;
  });
  if (std::fclose(file.release()) != 0 && error == 0) error = errno;
  return error;
}

/// Follows links even to a file that is not there yet.
fs::path target_of(const std::string& path) {
  constexpr int most_links = 40;
  std::error_code unknown;
  fs::path target = fs::absolute(path, unknown);
  for (int link = 0; link < most_links && fs::is_symlink(target, unknown); ++link)
    target = target.parent_path() / fs::read_symlink(target, unknown);
  const fs::path plain = fs::weakly_canonical(target, unknown);
  return unknown ? target : plain;
}

int replace_whole(const std::string& path, const Parts& parts) {
  const std::string target = target_of(path);
  std::string temporary = fmt::format("{}.{}.tmp", target, ::getpid());
  std::error_code absent;
  while (fs::exists(fs::symlink_status(temporary, absent))) temporary += ".tmp";
  const SignalsHeld held;
  int error = 0;
  try {
    error = write_whole(temporary, "wxe", parts);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
  if (const fs::file_status old = fs::status(target, absent); error == 0 && !absent)
    fs::permissions(temporary, old.permissions(), absent);
  if (error == 0 && ::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) ::unlink(temporary.c_str());
  return error;
}

/// Readers are far from whoever must know of them: a preset's file may name another.
std::vector<const ReadWatch*> read_watches;
std::mutex read_watches_mutex;

}  // namespace

ReadWatch::ReadWatch(std::function<void(const std::string&)> watcher)
    : watcher_(std::move(watcher)) {
  const std::lock_guard lock(read_watches_mutex);
  read_watches.push_back(this);
}

ReadWatch::~ReadWatch() {
  const std::lock_guard lock(read_watches_mutex);
  std::erase(read_watches, this);
}

void ReadWatch::announce(const std::string& path) {
  const std::lock_guard lock(read_watches_mutex);
  for (const ReadWatch* watch : read_watches) watch->watcher_(path);
}

std::string read_text(const std::string& path, std::size_t most_bytes) {
  LineReader reader(path);
  std::string text;
  for (std::string_view line; reader.next(line);) {
    text.append(line).push_back('\n');
    if (text.size() > most_bytes) {
      throw InputError({path, 0, ""}, fmt::format("larger than the limit of {} MB for such a file",
                                                  most_bytes / 1'000'000));
    }
  }
  return text;
}

void write_file(const std::string& path, std::string_view content) {
  write_file_in_parts(path, [&](const TextSink& sink) { sink(content); });
}

void write_file_in_parts(const std::string& path, const Parts& parts) {
  std::error_code ignored;
  // A device or a pipe, such as /dev/stdout, cannot be replaced by renaming.
  const bool special = fs::is_other(path, ignored);
  if (const int error = special ? write_whole(path, "we", parts) : replace_whole(path, parts)) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::strerror(error)));
  }
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) || target_of(a) == target_of(b);
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) && !is_folder(path);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string file_name(const std::string& path) { return fs::path(path).filename().string(); }

std::string path_beside(const std::string& origin_file, const std::string& path) {
  const char* home = std::getenv("HOME");
  if (path.starts_with("~/") && home != nullptr) return home + path.substr(1);
  std::string result = (fs::path(origin_file).parent_path() / path).string();
  std::error_code ignored;
  if (result.find('\\') != std::string::npos && !fs::exists(result, ignored)) {
    std::ranges::replace(result, '\\', '/');  // The file that names it was written on Windows.
  }
  return result;
}

}  // namespace rackcast
