// MPI's own collectives, in fp32 on host memory.
#include <array>
#include <numeric>

#include "comm/bench/backend.hpp"

namespace rackcast::bench {
namespace {

int run_mpi(const Team& group, Collective op, const void* send, void* receive, int count) {
  const int size = group.size();
  const int share = count / size;
  switch (op) {
    case Collective::all_reduce:
      return MPI_Allreduce(send, receive, count, MPI_FLOAT, MPI_SUM, group.comm());
    case Collective::all_gather:
      return MPI_Allgather(send, share, MPI_FLOAT, receive, share, MPI_FLOAT, group.comm());
    case Collective::reduce_scatter:
      return MPI_Reduce_scatter_block(send, receive, share, MPI_FLOAT, MPI_SUM, group.comm());
    case Collective::all_to_all:
      return MPI_Alltoall(send, share, MPI_FLOAT, receive, share, MPI_FLOAT, group.comm());
    case Collective::send_receive:
      break;
  }
  return MPI_Sendrecv(send, count, MPI_FLOAT, (group.rank() + 1) % size, 0, receive, count,
                      MPI_FLOAT, (group.rank() + size - 1) % size, 0, group.comm(),
                      MPI_STATUS_IGNORE);
}

void exchange_by_mpi(const Team& group, const Parts& send, const Parts& receive) {
  const auto starts_of = [](const Parts& parts) {
    std::vector<int> starts(parts.counts.size());
    std::exclusive_scan(parts.counts.begin(), parts.counts.end(), starts.begin(), 0);
    return starts;
  };
  MPI_Alltoallv(send.start, send.counts.data(), starts_of(send).data(), MPI_FLOAT, receive.start,
                receive.counts.data(), starts_of(receive).data(), MPI_FLOAT, group.comm());
}

Communicator connect_mpi(const Team& group) {
  if (!group.has_mpi()) throw Unsupported("MPI's collectives need mpirun");
  return {std::bind_front(run_mpi, group), std::bind_front(exchange_by_mpi, group)};
}

}  // namespace

Backend open_host_backend(int local_size) {
  std::unique_ptr<Device> device = open_host_device(local_size);
  device->info.versions.set("mpi", mpi_version());
  return {std::move(device), "mpi", Number::fp32, connect_mpi};
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  return version.substr(0, version.find_first_of(",\n"));
}

}  // namespace rackcast::bench
