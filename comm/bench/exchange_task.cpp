#include "comm/bench/exchange_task.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/bench/kernel_task.hpp"

namespace rackcast::bench {
namespace {

/// In whole 16-byte vectors.
std::int64_t copy_bytes(const ExchangeTask& task) {
  return round_up<std::int64_t>(std::int64_t{task.shape.hidden} * (task.combine ? 2 : 1), 16);
}

/// The copies that rank `from` has for the ranks before `end`. Each rank rounds at another phase,
/// so that even one token a rank is spread as the loads say.
int copies_before(const ExchangeTask& task, int ranks, int from, int end) {
  const double tilt = ranks > 1 ? (task.imbalance - 1) * (ranks - end) / (ranks - 1) : 0;
  const double share = (1 + tilt) * end / ranks;
  return static_cast<int>(
      std::floor(share * task.tokens * task.shape.top_k + (from + 0.5) / ranks));
}

}  // namespace

std::string to_text(const ExchangeTask& task) {
  return fmt::format("{} of {} tokens, hidden={} top_k={} imbalance={}", task.op(), task.tokens,
                     task.shape.hidden, task.shape.top_k, task.imbalance);
}

int copies_between(const ExchangeTask& task, int ranks, int from, int to) {
  return copies_before(task, ranks, from, to + 1) - copies_before(task, ranks, from, to);
}

std::int64_t largest_part(const ExchangeTask& task, int ranks) {
  const double copies = std::ceil(task.imbalance * task.tokens * task.shape.top_k) + ranks;
  return static_cast<std::int64_t>(copies) * copy_bytes(task);
}

Outcome run_exchange(const Backend& backend, const Participants& who, const ExchangeTask& task,
                     const Effort& effort, const std::string& name) {
  constexpr int checked = 32;
  const int ranks = who.group.size();
  const int rank = who.group.rank();
  const auto width = static_cast<int>(copy_bytes(task) / bytes_of(backend.number, 1));
  const auto elements = [&](int from, int to) {
    return width * (task.combine ? copies_between(task, ranks, to, from)
                                 : copies_between(task, ranks, from, to));
  };
  Parts send;
  Parts receive;
  std::vector<std::int64_t> ends;  // Of each part that is received.
  for (int peer = 0; peer < ranks; ++peer) {
    send.counts.push_back(elements(rank, peer));
    receive.counts.push_back(elements(peer, rank));
    ends.push_back((ends.empty() ? 0 : ends.back()) + receive.counts.back());
  }
  const auto call = [&](std::byte* from, std::byte* into) {
    send.start = from;
    receive.start = into;
    who.communicator.exchange(send, receive);
  };
  const auto exact = [&](std::int64_t index) {
    const auto from = static_cast<int>(std::ranges::upper_bound(ends, index) - ends.begin());
    std::int64_t at = index - (ends[from] - receive.counts[from]);
    for (int earlier = 0; earlier < rank; ++earlier) at += elements(from, earlier);
    ExactSum sum;
    sum.add(value_at(random_values(backend.number, from), backend.number, at));
    return sum;
  };
  const auto fault = [&](const std::byte* output) {
    if (ends.back() == 0) return std::string();
    return fault_in(*backend.device, {output, backend.number, ends.back(), exact}, checked, ranks);
  };
  return run_transfer(backend, who, {largest_part(task, ranks), call, fault}, effort, name);
}

}  // namespace rackcast::bench
