// Messages between the processes of one job. MPI stands behind this, in a module of its own.
#pragma once

#include <optional>
#include <string>

namespace rackcast {

/// Called from any thread, but from one at a time.
class Ranks {
 public:
  struct Message {
    int from = 0;
    std::string text;
  };

  virtual ~Ranks() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Those on this machine, which share its cores.
  virtual int local_size() const = 0;
  virtual void send(int to, const std::string& text) = 0;
  /// Does not wait.
  virtual std::optional<Message> poll() = 0;
};

}  // namespace rackcast
