// Messages between the processes of one job. MPI stands behind this, in a module of its own.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "base/error.hpp"

namespace rackcast {

/// Called from any thread, but from one at a time.
class Ranks {
 public:
  struct Message {
    int from = 0;
    std::string text;
  };

  int rank = 0;
  int size = 1;
  int local_size = 1;  ///< Those on this machine, which share its cores.

  virtual ~Ranks() = default;
  virtual void send(int to, const std::string& text) = 0;
  /// Does not wait.
  virtual std::optional<Message> poll() = 0;
};

inline InputError other_inputs_error(int rank) {
  return InputError(
      "rank " + std::to_string(rank) +
      " reads other files than rank 0 or is another release; every machine needs the same");
}

/// Plain values and strings as a message, for a rank of the same release.
struct Packer {
  std::string bytes;

  template <typename Plain>
    requires std::is_trivially_copyable_v<Plain>
  void put(const Plain& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
};

/// Throws std::out_of_range where the message ends too soon.
struct Unpacker {
  std::string_view bytes;

  template <typename Plain>
    requires std::is_trivially_copyable_v<Plain>
  void get(Plain& value) {
    std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
  }
  void get(std::string& text) {
    std::size_t size = 0;
    get(size);
    text = take(size);
  }
  std::string_view take(std::size_t size) {
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  }
};

}  // namespace rackcast
