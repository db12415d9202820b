// What can be asked of the network: collectives and expert exchanges among groups of GPUs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace rackcast {

/// Sizes are those of nccl-tests. In `send_receive` each rank sends to the next in its group.
enum class Collective : std::uint8_t {
  all_reduce,
  all_gather,
  reduce_scatter,
  all_to_all,
  send_receive
};

inline constexpr std::array all_collectives{Collective::all_reduce, Collective::all_gather,
                                            Collective::reduce_scatter, Collective::all_to_all,
                                            Collective::send_receive};

std::string_view name_of(Collective kind);
/// Also takes nccl-tests' spellings, such as "alltoall_perf" and "sendrecv".
std::optional<Collective> find_collective(std::string_view name);
/// nccl-tests' bus bandwidth over its algorithm bandwidth.
double bus_factor(Collective kind, int ranks);

using Group = std::vector<int>;  ///< GPU numbers in rank order.

enum class ExchangeKind : std::uint8_t {
  high_throughput,  ///< DeepEP's normal mode: one copy for each node, forwarded over NVLink.
  low_latency,      ///< DeepEP's decode mode: one copy for each expert.
  nvlink,           ///< One-sided writes inside a scale-up domain: one copy for each GPU.
  grouped_sends,    ///< NCCL's sends and receives in one group: one copy for each expert.
};

/// The libraries that measurement tables name for each kind.
inline constexpr std::array<std::string_view, 4> exchange_libraries{"deepep", "deepep_low_latency",
                                                                    "trtllm", "nccl"};

/// A dispatch or a combine. Its curve's size is one GPU's tokens times `bytes_per_token`.
struct Exchange {
  ExchangeKind kind = ExchangeKind::high_throughput;
  bool combine = false;
  int experts = 1;
  int top_k = 1;
  Bytes bytes_per_token;  ///< Of one copy: the hidden size times the size of a value.
  /// A token's experts lie on as many GPUs as they can, as in some benchmarks, not at random.
  bool even_routing = false;
  double imbalance = 1;  ///< Of grouped sends: the busiest GPU's copies over the mean.
};

struct Operation {
  std::optional<Collective> collective;  ///< Unset for an exchange.
  Exchange exchange;
  /// nccl, mpi, or an engine's name for whichever of its own all-reduce and NCCL's it would pick.
  std::string library = "nccl";

  bool is_grouped_sends() const {
    return !collective && exchange.kind == ExchangeKind::grouped_sends;
  }
};

}  // namespace rackcast
