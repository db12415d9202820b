// A device together with the library that runs collectives on its memory.
#pragma once

#include "comm/bench/team.hpp"
#include "comm/operation.hpp"
#include "kernels/bench/device.hpp"

namespace rackcast::bench {

/// A buffer that holds a part for each rank of the group, one after another.
struct Parts {
  std::byte* start = nullptr;
  std::vector<int> counts;  ///< Of elements; a part may be empty.
};

/// Enqueues a group's operations on the device.
struct Communicator {
  /// `count` is the elements of the whole message, as nccl-tests sizes it; the sharded collectives
  /// give each rank an equal share.
  std::function<void(Collective op, const std::byte* send, std::byte* receive, std::int64_t count)>
      collective;
  std::function<void(const Parts& send, const Parts& receive)> exchange;
};

struct Backend {
  std::unique_ptr<Device> device;
  std::string library;           ///< nccl or mpi.
  Number number = Number::bf16;  ///< What collectives carry.
  /// Collective over the group, which must outlive the result.
  std::function<Communicator(const Team& group)> connect;
};

/// `local_rank` counts among the `local_size` ranks of this host.
Backend open_host_backend(int local_size);
/// Throws where the build has no CUDA, or the machine no driver or GPU.
Backend open_cuda_backend(int local_rank);

/// The first line of what the MPI library says of itself.
std::string mpi_version();

}  // namespace rackcast::bench
