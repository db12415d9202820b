// An array that is only appended to, and that moves to a temporary file once it is large.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace rackcast {

/// A file without a name in $TMPDIR, which goes with this object or with the process.
class TemporaryFile {
 public:
  TemporaryFile();
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  void append(std::span<const std::byte> bytes) const;
  /// Any number of threads may read at once.
  void read(std::size_t offset, std::span<std::byte> bytes) const;

 private:
  int file_ = -1;
};

template <typename T>
class Spool {
 public:
  Spool() = default;
  explicit Spool(std::size_t held_bytes) : held_bytes_(held_bytes) {}

  std::size_t size() const { return filed_ + held_.size(); }
  bool is_in_memory() const { return !file_; }

  void append(std::span<const T> items) {
    held_.insert(held_.end(), items.begin(), items.end());
    file_if_large();
  }
  void append(std::vector<T>&& items) {
    if (size() > 0) return append(std::span<const T>(items));
    held_ = std::move(items);
    file_if_large();
  }
  void append(const T& item) { append(std::span<const T>(&item, 1)); }

  /// Reads fastest from front to back. The spool must outlive it.
  class Reader {
   public:
    explicit Reader(const Spool& spool) : spool_(&spool) {}

    /// Items that were appended together. They hold until the next call.
    std::span<const T> at(std::size_t first, std::size_t count) {
      if (count == 0) return {};
      if (first >= spool_->filed_)
        return std::span(spool_->held_).subspan(first - spool_->filed_, count);
      if (first < start_ || first + count > start_ + window_.size()) {
        // A jump is no sign that the items after these come next.
        const bool reads_on = first >= start_ && first <= start_ + 2 * window_.size();
        const std::size_t ahead = reads_on ? window_bytes / sizeof(T) : 0;
        start_ = first;
        window_.resize(std::min(std::max(count, ahead), spool_->filed_ - first));
        spool_->file_->read(first * sizeof(T), std::as_writable_bytes(std::span(window_)));
      }
      return std::span(window_).subspan(first - start_, count);
    }
    const T& at(std::size_t index) { return at(index, 1).front(); }

   private:
    const Spool* spool_;
    std::size_t start_ = 0;
    std::vector<T> window_;
  };

 private:
  static constexpr std::size_t window_bytes = 1 << 16;

  void file_if_large() {
    if (held_.size() * sizeof(T) <= held_bytes_) return;
    const bool is_first = !file_;
    if (is_first) file_ = std::make_unique<TemporaryFile>();
    file_->append(std::as_bytes(std::span(held_)));
    filed_ += held_.size();
    held_.clear();
    if (is_first) held_.shrink_to_fit();
    held_bytes_ = std::min(held_bytes_, window_bytes);
  }

  std::size_t held_bytes_ = 0;
  std::unique_ptr<TemporaryFile> file_;
  std::size_t filed_ = 0;
  std::vector<T> held_;  ///< The items after those in the file.
};

}  // namespace rackcast
