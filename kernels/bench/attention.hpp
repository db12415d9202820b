// Attention over a paged KV cache, in bf16: its operands, and its exact result.
#pragma once

#include <compare>
#include <cstddef>
#include <vector>

#include "kernels/bench/numbers.hpp"

namespace rackcast::bench {

inline constexpr std::int64_t page_tokens = 64;

/// Each query sees all of its sequence's context: cuDNN's fused operation has no causal mask.
struct AttentionShape {
  std::int64_t batch = 0;
  std::int64_t queries = 0;  ///< Of each sequence; 1 is a decode step.
  std::int64_t context = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_dim = 0;

  std::int64_t pages_each() const { return (context + page_tokens - 1) / page_tokens; }
  std::int64_t query_values() const { return batch * queries * heads * head_dim; }
  /// Of the keys, and as many of the values.
  std::int64_t cache_values() const {
    return batch * pages_each() * page_tokens * kv_heads * head_dim;
  }
  auto operator<=>(const AttentionShape&) const = default;
};

/// Queries and outputs lie by sequence, token and head; keys and values by page, token and head.
struct AttentionPointers {
  std::byte* queries = nullptr;
  std::byte* keys = nullptr;
  std::byte* values = nullptr;
  std::byte* output = nullptr;
  std::byte* page_table = nullptr;  ///< These three hold int32, by sequence.
  std::byte* query_lengths = nullptr;
  std::byte* context_lengths = nullptr;
};

enum class AttentionInput : std::uint8_t { queries, keys, values };
Pattern attention_pattern(AttentionInput input);
/// Shuffled, as a server's pages are after a while.
std::vector<std::int32_t> page_table_of(const AttentionShape& shape);
/// Element `index` of the output, where the cache is the `copy`-th in buffers of those patterns.
ExactSum reference_attention(const AttentionShape& shape, const std::vector<std::int32_t>& pages,
                             std::int64_t copy, std::int64_t index);

}  // namespace rackcast::bench
