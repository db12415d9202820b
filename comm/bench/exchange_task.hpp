// One expert dispatch or combine, as grouped sends: a copy of each token for each of its experts.
#pragma once

#include "comm/bench/collective_task.hpp"

namespace rackcast::bench {

/// What a model's exchange depends on.
struct ExchangeShape {
  int hidden = 0;
  int experts = 0;
  int top_k = 0;

  auto operator<=>(const ExchangeShape&) const = default;
};

struct ExchangeTask {
  ExchangeShape shape;
  bool combine = false;  ///< Tokens go out in fp8, and their results come back in bf16.
  int tokens = 0;        ///< Of each rank.
  /// The first rank's load over the mean, from 1 to 2. The others' fall evenly from there.
  double imbalance = 1;

  std::string_view op() const { return combine ? "combine" : "dispatch"; }
  std::string_view dtype() const { return combine ? "bf16" : "fp8"; }
};

std::string to_text(const ExchangeTask& task);
/// The copies of rank `from`'s tokens whose experts lie on rank `to`.
int copies_between(const ExchangeTask& task, int ranks, int from, int to);
/// No rank sends or receives more bytes.
std::int64_t largest_part(const ExchangeTask& task, int ranks);

/// As `run_collective`.
Outcome run_exchange(const Backend& backend, const Participants& who, const ExchangeTask& task,
                     const Effort& effort, const std::string& name);

}  // namespace rackcast::bench
