// Questions written as a newcomer would, and answered by the library.
#pragma once

#include "base/document.hpp"
#include "sim/study/run_result.hpp"
#include "sim/study/size.hpp"
#include "tests/support.hpp"

namespace rackcast::testing {

inline Value changed(Value document, const std::string& changes) {
  document.merge(yaml(changes));
  return document;
}

/// Long conversations that outgrow the KV cache.
inline Value coding_agents() {
  return yaml(R"(
model: kimi-k2.5
precision: {weights: nvfp4, kv: fp8}
engine: {preset: sglang, prefix_caching: true, kv_offload: 200 GB}
workload:
  rate: 10
  system_prompt: 15000
  input_tokens: {median: 2500, p99: 20000}
  output_tokens: {median: 300, p99: 3000}
  turns: {min: 20, max: 50}
  think_time: 8 s
slo: {ttft: {p90: 4 s}, tpot: {p90: 30 ms}})");
}

inline RunResult ran(const Value& document) { return run(read_scenario(document)); }

inline double figure(const Value& value, std::string_view path) {
  return value.find_path(path)->as_number();
}

}  // namespace rackcast::testing
