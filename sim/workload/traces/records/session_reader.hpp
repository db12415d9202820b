// What a log's records say of their sessions: whose they are, and how long replies and pauses took.
#pragma once

#include <unordered_map>

#include "sim/workload/trace.hpp"
#include "sim/workload/traces/time/clock.hpp"

namespace rackcast::traces {

class SessionReader {
 public:
  /// Sets the row's session, and its parent's.
  static void label(const Record& record, TraceRow& row);
  /// For a request that has a session. `clock` has just read its time.
  void add_timing(const Record& record, Clock& clock, Trace::StoredRow& stored);
  /// For a record that is no request.
  void note_event(const Record& record, Clock& clock);

 private:
  /// An agent's own log has a line for each part of a reply, and one for each tool's result or
  /// user's message. The last of those is when the next request was sent.
  struct AgentTimes {
    std::int64_t reply_ns = 0;
    std::optional<std::int64_t> input_ns;
  };
  std::unordered_map<std::int64_t, AgentTimes> agents_;
  bool has_input_lines_ = false;
};

}  // namespace rackcast::traces
