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

  int rank = 0;
  int size = 1;
  int local_size = 1;  ///< Those on this machine, which share its cores.

  virtual ~Ranks() = default;
  virtual void send(int to, const std::string& text) = 0;
  /// Does not wait.
  virtual std::optional<Message> poll() = 0;
};

}  // namespace rackcast
