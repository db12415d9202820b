// What each kind of source writes beside its requests, and how it repeats them.
#pragma once

#include "sim/workload/traces/usage.hpp"

namespace rackcast::traces {

/// How a record is tied to others of the same request; 0 where it is not.
struct RequestLinks {
  std::uint64_t id = 0;  ///< Shared by the lines of one reply.
  std::uint64_t span = 0;
  std::uint64_t parent = 0;  ///< The span that this one lies in.
};

/// Gateways and proxies: nginx, Envoy, LiteLLM. Why a record cost a server no prefill, if it did
/// not.
std::optional<Omission> gateway_omission(const Record& record, const Usage& usage);

/// Coding agents' own logs.
std::optional<Omission> agent_log_omission(const Record& record);
bool is_agent_log(const Record& record);
std::uint64_t reply_id(const Record& record, const Usage& usage);

/// OpenTelemetry's GenAI spans.
std::optional<Omission> span_omission(const Record& record);
RequestLinks span_links(const Record& record);

}  // namespace rackcast::traces
