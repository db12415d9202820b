// What was understood of a trace, in words and as a document.
#pragma once

#include "sim/workload/trace.hpp"

namespace rackcast {

/// "3 rows with no token count"
std::string omission_text(Omission why, std::int64_t rows);
/// Whether the log tells how far apart its requests are.
bool has_clock(const Trace& trace);
Duration span_of(const Trace& trace);

/// The two lines that every report gives: what the traffic is, and how the log was read.
std::vector<std::string> trace_lines(const Trace& trace);
/// The fields of `rackcast show trace`.
Value describe(const Trace& trace);
/// Counts the requests that the log has no tokens for.
std::vector<std::string> trace_notes(const Trace& trace);

}  // namespace rackcast
