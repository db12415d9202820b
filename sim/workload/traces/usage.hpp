// The usage fields of OpenAI, Anthropic, Bedrock, Gemini and their imitators, as one set of counts.
#pragma once

#include "sim/workload/trace.hpp"
#include "sim/workload/traces/records/record.hpp"

namespace rackcast::traces {

struct Usage {
  std::optional<std::int64_t> input;   ///< The whole prompt.
  std::optional<std::int64_t> output;  ///< With the reasoning.
  std::int64_t cached = 0;             ///< Of the prompt.
};

class UsageReader {
 public:
  explicit UsageReader(Trace& trace) : trace_(trace) {}

  Usage read(const Record& record);
  /// After the last record. Refuses counts that no row has settled.
  void conclude() const;

 private:
  bool cached_lies_beside(const Record& record, const Usage& usage, std::int64_t written);

  Trace& trace_;
  std::optional<Place> first_unsettled_;
  bool shown_beside_ = false;
  bool shown_within_ = false;
};

}  // namespace rackcast::traces
