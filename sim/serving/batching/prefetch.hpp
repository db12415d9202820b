// The memory that a replica's next step will read. In a large fleet little of it is still in the
// processor's cache, and asking for all of it at once is several times faster than meeting each
// miss.
#pragma once

#include <array>
#include <cstddef>

namespace rackcast {

inline void prefetch(const void* start, std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
    __builtin_prefetch(static_cast<const char*>(start) + offset);
    asm volatile("");  // GCC would drop a loop that has no effect.
  }
}

class PrefetchList {
 public:
  void clear() { size_ = 0; }
  template <typename Object>
  void add(const Object& object) {
    if (size_ < starts_.size()) {
      starts_[size_] = &object;
      bytes_[size_++] = sizeof object;
    }
  }
  void fetch() const {
    for (std::size_t index = 0; index < size_; ++index) prefetch(starts_[index], bytes_[index]);
  }

 private:
  static constexpr std::size_t most = 12;
  unsigned short size_ = 0;
  std::array<unsigned short, most> bytes_{};
  std::array<const void*, most> starts_{};
};

}  // namespace rackcast
