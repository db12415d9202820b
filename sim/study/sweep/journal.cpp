#include "sim/study/sweep/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

namespace rackcast {

namespace {

constexpr int journal_format = 2;
/// Its verdicts are those of a short run, and its fingerprint misses some files.
constexpr std::string_view format_1_opening = "rackcast sweep, format 1, inputs ";

}  // namespace

SweepJournal::SweepJournal(std::string path, PointTable& table) : path_(std::move(path)) {
  const std::string heading = fmt::format("rackcast sweep, format {}, inputs {}", journal_format,
                                          table.space().fingerprint());
  const std::size_t whole_bytes = restore(heading, table);
  file_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file_ < 0 || ::ftruncate(file_, static_cast<off_t>(whole_bytes)) != 0) fail_to_write();
  if (whole_bytes == 0) write(heading + "\n");
}

SweepJournal::~SweepJournal() { ::close(file_); }

std::size_t SweepJournal::restore(const std::string& heading, PointTable& table) {
  const auto refuse = [&] {
    throw InputError(
        {path_},
        "holds the finished points of another sweep, or an input file has changed since; finish "
        "that sweep, delete this file, or choose another -o");
  };
  std::ifstream in(path_, std::ios::binary);
  std::size_t whole_bytes = 0;
  std::vector<SweepRow> rows;
  // A line that ends the file without its newline was cut short.
  std::string line;
  for (; std::getline(in, line) && !in.eof(); whole_bytes += line.size() + 1) {
    if (whole_bytes == 0) {
      if (line.starts_with(format_1_opening)) return set_aside();
      if (line != heading) refuse();
    } else if (auto row = parse_row(line, table.space().size())) {
      rows.push_back(*std::move(row));
    }
  }
  if (whole_bytes == 0 && !heading.starts_with(line)) refuse();
  // Rows with other columns than today's do not parse.
  if (rows.empty() && whole_bytes > heading.size() + 1) return set_aside();
  // The fingerprint does not see a corrected model, so one point is run again.
  const auto probe = std::ranges::find_if(rows, &SweepRow::ran);
  if (probe != rows.end() && simulate_point(table.space(), probe->point).cells != probe->cells)
    return set_aside();
  for (SweepRow& row : rows) table.add(std::move(row));
  return whole_bytes;
}

std::size_t SweepJournal::set_aside() {
  for (outdated_ = path_ + ".old"; is_file(*outdated_);) *outdated_ += ".old";
  if (std::rename(path_.c_str(), outdated_->c_str()) != 0) fail_to_write();
  return 0;
}

void SweepJournal::append(const SweepRow& row) { write(to_line(row)); }

void SweepJournal::remove() { ::unlink(path_.c_str()); }

void SweepJournal::write(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(file_, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno != EINTR) {
      fail_to_write();
    }
  }
}

void SweepJournal::fail_to_write() const {
  throw std::runtime_error(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

}  // namespace rackcast
