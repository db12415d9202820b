// NCCL's collectives, in bf16 on the GPU's stream.
#include <fmt/core.h>
#include <nccl.h>

#include "comm/bench/backend.hpp"
#include "kernels/bench/cuda/cuda_device.hpp"

namespace rackcast::bench {
namespace {

void check(ncclResult_t status, std::string_view call) {
  if (status == ncclSuccess) return;
  throw std::runtime_error(fmt::format("{} failed: {}. {} (NCCL_DEBUG=WARN tells more)", call,
                                       ncclGetErrorString(status), ncclGetLastError(nullptr)));
}

/// Destroying a communicator waits for its peers. After a failure they may never come, and the job
/// is about to be aborted anyway.
void release(ncclComm_t comm) {
  if (std::uncaught_exceptions() == 0) ncclCommDestroy(comm);
}

void run_nccl(const Team& group, const Handle<ncclComm_t>& handle, cudaStream_t stream,
              Collective op, const std::byte* send, std::byte* receive, std::int64_t count) {
  ncclComm_t comm = handle.get();
  const int size = group.size();
  const std::int64_t share = count / size;
  if (op == Collective::all_reduce) {
    return check(ncclAllReduce(send, receive, count, ncclBfloat16, ncclSum, comm, stream),
                 "ncclAllReduce");
  }
  if (op == Collective::all_gather)
    return check(ncclAllGather(send, receive, share, ncclBfloat16, comm, stream), "ncclAllGather");
  if (op == Collective::reduce_scatter) {
    return check(ncclReduceScatter(send, receive, share, ncclBfloat16, ncclSum, comm, stream),
                 "ncclReduceScatter");
  }
  const auto exchange = [&](int to, int from, std::int64_t offset, std::int64_t values) {
    check(ncclSend(send + offset, values, ncclBfloat16, to, comm, stream), "ncclSend");
    check(ncclRecv(receive + offset, values, ncclBfloat16, from, comm, stream), "ncclRecv");
  };
  check(ncclGroupStart(), "ncclGroupStart");
  if (op == Collective::send_receive) {
    exchange((group.rank() + 1) % size, (group.rank() + size - 1) % size, 0, count);
  } else {
    // Spelt out because ncclAlltoAll, which does the same, is only in NCCL 2.28 and later.
    const std::int64_t stride = bytes_of(Number::bf16, share);
    for (int peer = 0; peer < size; ++peer) exchange(peer, peer, peer * stride, share);
  }
  check(ncclGroupEnd(), "ncclGroupEnd");
}

void exchange_by_nccl(const Handle<ncclComm_t>& handle, cudaStream_t stream, const Parts& send,
                      const Parts& receive) {
  const std::byte* from = send.start;
  std::byte* into = receive.start;
  check(ncclGroupStart(), "ncclGroupStart");
  for (int peer = 0; peer < std::ssize(send.counts); ++peer) {
    const int sent = send.counts[peer];
    const int received = receive.counts[peer];
    if (sent > 0) check(ncclSend(from, sent, ncclBfloat16, peer, handle.get(), stream), "ncclSend");
    if (received > 0)
      check(ncclRecv(into, received, ncclBfloat16, peer, handle.get(), stream), "ncclRecv");
    from += bytes_of(Number::bf16, sent);
    into += bytes_of(Number::bf16, received);
  }
  check(ncclGroupEnd(), "ncclGroupEnd");
}

/// NCCL keeps a communicator alive for the graphs that use it, so those must be destroyed first.
Communicator connect_nccl(cudaStream_t stream, const Team& group) {
  ncclUniqueId id{};
  if (group.rank() == 0) check(ncclGetUniqueId(&id), "ncclGetUniqueId");
  group.broadcast({id.internal, sizeof id.internal}).copy(id.internal, sizeof id.internal);
  ncclComm_t comm = nullptr;
  check(ncclCommInitRank(&comm, group.size(), id, group.rank()), "ncclCommInitRank");
  const Handle<ncclComm_t> handle(comm, release);
  return {std::bind_front(run_nccl, group, handle, stream),
          std::bind_front(exchange_by_nccl, handle, stream)};
}

}  // namespace

Backend open_cuda_backend(int local_rank) {
  auto device = std::make_unique<CudaDevice>(local_rank);
  cudaStream_t stream = device->stream();
  int version = 0;
  check(ncclGetVersion(&version), "ncclGetVersion");
  device->info.versions.set("mpi", mpi_version()).set("nccl", dotted_version(version));
  return {std::move(device), "nccl", Number::bf16, std::bind_front(connect_nccl, stream)};
}

}  // namespace rackcast::bench
