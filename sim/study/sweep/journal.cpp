#include "sim/study/sweep/journal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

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
  file_.reset(std::fopen(path_.c_str(), "ae"));
  if (!file_ || ::ftruncate(fileno(file_.get()), static_cast<off_t>(whole_bytes)) != 0)
    fail_to_write();
  std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  if (whole_bytes == 0) write(heading + "\n");
}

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

void SweepJournal::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size()) fail_to_write();
}

void SweepJournal::fail_to_write() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
}

}  // namespace rackcast
