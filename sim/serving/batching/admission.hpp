// What must fit in the KV cache for a request to start, under each rule of `engine.admission`.
#pragma once

#include <algorithm>

#include "sim/serving/cache/kv_pool.hpp"

namespace rackcast {

struct AdmissionControl {
  const EngineSettings& engine;
  Phase phase = Phase::both;
  int dp = 1;
  std::int64_t context_tokens = 0;  ///< The engine cuts a declared limit to this.
  /// The `estimate` rule's share at the start.
  double first_ratio = engine.reserve_ratio * (dp > 1 ? engine.reserve_dp_factor : 1);
  /// The share that is kept free of the room that running requests will still need.
  double reserve_ratio = engine.admission == Admission::completion ? 1
                         : engine.admission == Admission::estimate ? first_ratio
                                                                   : 0;

  /// The tokens that need room once the prompt is computed up to `chunk_end`.
  std::int32_t held_tokens(const Sequence& sequence, std::int32_t chunk_end) const {
    return engine.admission == Admission::chunk ? chunk_end : sequence.prefill_end();
  }

  /// The limit on its reply that the client sent. No reply outruns it.
  std::int32_t declared_tokens(const Sequence& sequence) const {
    const std::int64_t within_context = context_tokens - sequence.request.input_tokens;
    const std::int64_t limit = std::min<std::int64_t>(
        engine.declared_output_tokens.value_or(sequence.longest_reply), within_context);
    return static_cast<std::int32_t>(std::max<std::int64_t>(sequence.request.output_tokens, limit));
  }

  /// The tokens that the engine expects the request to hold by its end.
  std::int32_t promised_tokens(const Sequence& sequence) const {
    if (phase == Phase::prefill) return sequence.request.input_tokens;
    std::int32_t output = declared_tokens(sequence);
    if (engine.admission == Admission::estimate)
      output = std::min(output, sequence.generated + engine.reserve_cap_tokens);
    return std::max(sequence.prefill_end(), sequence.request.input_tokens + output - 1);
  }

  /// Whether it can start with `tokens`, of which running requests already hold `shared_units`.
  bool has_room(const KvPool& kv, const Sequence& sequence, std::int32_t tokens,
                std::int64_t shared_units) const {
    // A lone request starts on what it really needs; its length was checked when it arrived.
    const bool reserves = engine.admission >= Admission::estimate && kv.used() > 0;
    const std::int64_t needed =
        kv.layout().units_for(reserves ? promised_tokens(sequence) : tokens);
    const auto reserved = static_cast<std::int64_t>(reserve_ratio * static_cast<double>(kv.owed()));
    return needed - shared_units + reserved <= kv.free();
  }
};

}  // namespace rackcast
