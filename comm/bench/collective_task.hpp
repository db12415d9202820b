// One collective at one size: check its result on every rank, and time the slowest.
#pragma once

#include "comm/bench/backend.hpp"
#include "kernels/bench/sampling.hpp"

namespace rackcast::bench {

struct CollectiveTask {
  Collective op = Collective::all_reduce;
  std::int64_t bytes = 0;  ///< As nccl-tests sizes it.
};

std::string to_text(const CollectiveTask& task);
/// The task at about `bytes`, cut so that each rank's share is whole 16-byte vectors. Its size is
/// zero where the shares would be empty.
CollectiveTask sized_for(Collective op, std::int64_t bytes, int ranks);

struct Participants {
  const Team& group;
  const Communicator& communicator;
  const Team& together;  ///< The group and the siblings that run at the same time.
};

/// Scratch memory that `run_collective` needs for any message up to `bytes`.
std::int64_t collective_scratch(std::int64_t bytes, const DeviceInfo& device);

/// One operation between a rank's two buffers, each of at most `bytes`.
struct Transfer {
  std::int64_t bytes = 0;
  std::function<void(std::byte* send, std::byte* receive)> call;
  /// Why the output is wrong, given that rank r's input is the pattern with seed r; else empty.
  std::function<std::string(const std::byte* receive)> fault;
};
Outcome run_transfer(const Backend& backend, const Participants& who, const Transfer& transfer,
                     const Effort& effort, const std::string& name);

/// Collective over `who.together`, all of whom get the same outcome. `name` is this rank's.
Outcome run_collective(const Backend& backend, const Participants& who, const CollectiveTask& task,
                       const Effort& effort, const std::string& name);

}  // namespace rackcast::bench
