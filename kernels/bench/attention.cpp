#include "kernels/bench/attention.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/math/random.hpp"

namespace rackcast::bench {

Pattern attention_pattern(AttentionInput input) {
  return random_values(Number::bf16, 1 + static_cast<std::uint64_t>(input));
}

std::vector<std::int32_t> page_table_of(const AttentionShape& shape) {
  std::vector<std::int32_t> pages(shape.batch * shape.pages_each());
  std::iota(pages.begin(), pages.end(), 0);
  Random(1).shuffle(pages);
  return pages;
}

ExactSum reference_attention(const AttentionShape& shape, const std::vector<std::int32_t>& pages,
                             std::int64_t copy, std::int64_t index) {
  const auto input = [](AttentionInput which, std::int64_t at) {
    return value_at(attention_pattern(which), Number::bf16, at);
  };
  const std::int64_t row = index / shape.head_dim;
  const std::int64_t kv_head = row % shape.heads / (shape.heads / shape.kv_heads);
  const std::int64_t sequence = row / shape.heads / shape.queries;
  const auto start_of = [&](std::int64_t token) {
    const std::int64_t page = pages[sequence * shape.pages_each() + token / page_tokens];
    return copy * shape.cache_values() +
           ((page * page_tokens + token % page_tokens) * shape.kv_heads + kv_head) * shape.head_dim;
  };
  std::vector<double> weights(shape.context);
  for (std::int64_t d = 0; d < shape.head_dim; ++d) {
    const double query =
        input(AttentionInput::queries, row * shape.head_dim + d) / std::sqrt(shape.head_dim);
    for (std::int64_t token = 0; token < shape.context; ++token)
      weights[token] += query * input(AttentionInput::keys, start_of(token) + d);
  }
  const double highest = std::ranges::max(weights);
  for (double& weight : weights) weight = std::exp(weight - highest);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  ExactSum sum;
  for (std::int64_t token = 0; token < shape.context; ++token)
    sum.add(weights[token] / total *
            input(AttentionInput::values, start_of(token) + index % shape.head_dim));
  return sum;
}

}  // namespace rackcast::bench
