// The usage fields of OpenAI, Anthropic, Bedrock, Gemini and their imitators, as one set of counts.
#pragma once

#include "sim/workload/traces/records/record.hpp"

namespace rackcast::traces {

struct Usage {
  std::optional<std::int64_t> input;   ///< The whole prompt.
  std::optional<std::int64_t> output;  ///< With the reasoning.
  std::int64_t cached = 0;             ///< Of the prompt.
};

class UsageReader {
 public:
  explicit UsageReader(const TraceOptions& options)
      : includes_cached_(options.input_includes_cached) {}

  Usage read(const Record& record);
  /// After the last record. Refuses counts that no row has settled.
  void conclude() const;
  bool added_cached() const { return added_cached_; }

 private:
  bool cached_lies_beside(const Record& record, const Usage& usage, std::int64_t written);

  std::optional<bool> includes_cached_;
  std::optional<Place> first_unsettled_;
  bool shown_beside_ = false;
  bool shown_within_ = false;
  bool added_cached_ = false;
};

}  // namespace rackcast::traces
