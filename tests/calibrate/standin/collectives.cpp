// NCCL, by nccl.h and its user guide. The ranks compare their calls over MPI, and tell each other
// which pattern their inputs hold.
#include <nccl.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstring>
#include <utility>
#include <vector>

#include "comm/bench/team.hpp"
#include "tests/calibrate/standin/standin.hpp"

struct ncclComm {
  rackcast::bench::Team team;
  MPI_Comm owned = MPI_COMM_NULL;
  /// A running hash of all that graphs have done, compared at the next call outside one.
  std::uint64_t replayed = 0;
  std::shared_ptr<int> graphs = std::make_shared<int>();  ///< Each graph holds a copy.
};

namespace rackcast::standin {
namespace {

enum class Kind : std::uint8_t { all_reduce, all_gather, reduce_scatter, send, receive };

struct Call {
  Kind kind = Kind::all_reduce;
  std::uint64_t count = 0;
  int peer = 0;
  void* output = nullptr;
  bench::Pattern pattern;
  std::uint64_t offset = 0;
  std::uint64_t replayed = 0;

  std::uint32_t input(std::uint64_t index) const {
    const std::uint64_t half = offset / 2 + index;
    return bench::pattern_word(pattern, half / 2) >> (half % 2 * 16) & 0xFFFF;
  }
};

using Calls = std::vector<Call>;

struct OpenGroup {
  int depth = 0;
  Calls calls;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
};

OpenGroup& open_group() {
  static OpenGroup state;
  return state;
}

std::vector<Calls> exchange(ncclComm_t comm, Calls mine) {
  for (Call& call : mine) call.replayed = comm->replayed;
  std::vector<Calls> all;
  const std::string bytes(reinterpret_cast<const char*>(mine.data()), mine.size() * sizeof(Call));
  for (const std::string& theirs : comm->team.gather(bytes)) {
    Calls& calls = all.emplace_back(theirs.size() / sizeof(Call));
    theirs.copy(reinterpret_cast<char*>(calls.data()), theirs.size());
    require(calls.front().replayed == comm->replayed, "all ranks must replay the same graphs");
  }
  return all;
}

/// The one call in `calls` of this kind to or from `peer`.
const Call& counterpart(const Calls& calls, Kind kind, int peer, std::uint64_t count) {
  for (const Call& call : calls) {
    if (call.kind == kind && call.peer == peer && call.count == count) return call;
  }
  throw std::logic_error("stand-in: each call must be matched, with the same count, by its peers");
}

/// Rounds to bf16 after each addition, as a ring does.
std::uint32_t sum_of(const Calls& sources, std::uint64_t index) {
  float sum = 0;
  for (const Call& source : sources) {
    sum = __bfloat162float(__float2bfloat16(sum + std::bit_cast<float>(source.input(index) << 16)));
  }
  return std::bit_cast<std::uint32_t>(sum) >> 16;
}

void complete(const Call& call, const std::vector<Calls>& all, int rank) {
  if (call.kind == Kind::send) {
    counterpart(all.at(call.peer), Kind::receive, rank, call.count);
    return;
  }
  Calls sources;
  if (call.kind == Kind::receive) {
    sources.push_back(counterpart(all.at(call.peer), Kind::send, rank, call.count));
  } else {
    for (const Calls& theirs : all)
      sources.push_back(counterpart(theirs, call.kind, 0, call.count));
  }
  if (machine().fault == Fault::wrong) sources.front().offset += 2;
  const auto element = [=](std::uint64_t index) {
    if (call.kind == Kind::all_gather)
      return sources.at(index / call.count).input(index % call.count);
    return sum_of(sources, index + (call.kind == Kind::reduce_scatter ? rank * call.count : 0));
  };
  const std::uint64_t outputs = call.count * (call.kind == Kind::all_gather ? all.size() : 1);
  write(call.output, 2 * outputs,
        [element](std::uint64_t word) { return element(2 * word) | element(2 * word + 1) << 16; });
}

ncclResult_t submit(const Calls& calls, ncclComm_t comm, cudaStream_t stream) {
  if (calls.front().kind == Kind::all_gather) {
    while (machine().fault == Fault::hang) pause();
    if (machine().fault == Fault::stop) std::raise(SIGSTOP);
    if (machine().fault == Fault::error) return ncclSystemError;
  }
  const auto run = [&] {
    const std::vector<Calls> all = exchange(comm, calls);
    for (const Call& call : calls) complete(call, all, comm->team.rank());
  };
  const auto capture = [&] {
    // In an uneven exchange, each rank's counts are its own.
    const Call& first = calls.front();
    const std::uint64_t mark =
        first.kind < Kind::send ? first.count * 8 + static_cast<int>(first.kind) : 7;
    return [comm, mark, held = comm->graphs] { comm->replayed = comm->replayed * 31 + mark; };
  };
  enqueue(stream, {.milliseconds = 32, .run = run, .capture = capture});
  return ncclSuccess;
}

/// `inputs` and `outputs` count elements.
ncclResult_t add_call(Call call, const void* input, std::uint64_t inputs, std::uint64_t outputs,
                      ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
  require(type == ncclBfloat16 && call.count > 0, "a message must be some bf16 values");
  require(call.peer >= 0 && call.peer < comm->team.size(), "a peer must be in the communicator");
  require(is_aligned(input, 16) && is_aligned(call.output, 16),
          "buffers must be aligned to 16 bytes, or NCCL takes a slow path");
  if (outputs > 0) view_of(call.output, 2 * outputs);
  if (inputs > 0) {
    const View view = view_of(input, 2 * inputs);
    require(view.pattern.has_value(), "an input must not be an earlier output");
    call.pattern = *view.pattern;
    call.offset = view.offset;
  }
  OpenGroup& group = open_group();
  if (group.depth == 0) {
    require(call.kind < Kind::send, "a send or a receive outside a group would block its partner");
    return submit({call}, comm, stream);
  }
  group.calls.push_back(call);
  group.comm = comm;
  group.stream = stream;
  return ncclSuccess;
}

/// The id holds its maker's world rank, which collects the members' and tells them all.
MPI_Comm join_by_id(const ncclUniqueId& id, int size, int rank) {
  constexpr int tag = 77;
  int maker = 0;
  std::memcpy(&maker, id.internal, sizeof maker);
  std::vector<int> members(size, -1);
  if (machine().rank == maker) {
    members.at(rank) = maker;
    for (int i = 1; i < size; ++i) {
      MPI_Status status;
      int theirs = 0;
      MPI_Recv(&theirs, 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
      require(members.at(theirs) < 0, "each member must have its own rank");
      members[theirs] = status.MPI_SOURCE;
    }
    for (const int member : members) {
      if (member != maker) MPI_Send(members.data(), size, MPI_INT, member, tag + 1, MPI_COMM_WORLD);
    }
  } else {
    MPI_Sendrecv(&rank, 1, MPI_INT, maker, tag, members.data(), size, MPI_INT, maker, tag + 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm joined = MPI_COMM_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, size, members.data(), &group);
  MPI_Comm_create_group(MPI_COMM_WORLD, group, tag + 2, &joined);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return joined;
}

}  // namespace
}  // namespace rackcast::standin

using namespace rackcast::standin;

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "an error of the stand-in"; }
const char* ncclGetLastError(ncclComm_t /*comm*/) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  *uniqueId = {};
  std::memcpy(uniqueId->internal, &machine().rank, sizeof machine().rank);
  uniqueId->internal[NCCL_UNIQUE_ID_BYTES - 1] = 1;
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  require(commId.internal[NCCL_UNIQUE_ID_BYTES - 1] == 1, "the whole id must reach every rank");
  require(rank >= 0 && rank < nranks, "a rank must be in the communicator");
  create(comm);
  if (nranks > 1) {
    (*comm)->owned = join_by_id(commId, nranks, rank);
    (*comm)->team = rackcast::bench::Team((*comm)->owned);
  }
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  require(comm->graphs.use_count() == 1, "graphs must be destroyed before their communicator");
  exchange(comm, {Call{}});
  if (comm->owned != MPI_COMM_NULL) MPI_Comm_free(&comm->owned);
  destroy(comm);
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++open_group().depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  require(open_group().depth > 0, "a group must start before it ends");
  if (--open_group().depth > 0) return ncclSuccess;
  const OpenGroup group = std::exchange(open_group(), {});
  return group.calls.empty() ? ncclSuccess : submit(group.calls, group.comm, group.stream);
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  require(op == ncclSum, "a reduction must be a sum");
  return add_call({Kind::all_reduce, count, 0, recvbuff}, sendbuff, count, count, datatype, comm,
                  stream);
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return add_call({Kind::all_gather, sendcount, 0, recvbuff}, sendbuff, sendcount,
                  sendcount * comm->team.size(), datatype, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  require(op == ncclSum, "a reduction must be a sum");
  return add_call({Kind::reduce_scatter, recvcount, 0, recvbuff}, sendbuff,
                  recvcount * comm->team.size(), recvcount, datatype, comm, stream);
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return add_call({Kind::send, count, peer}, sendbuff, count, 0, datatype, comm, stream);
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return add_call({Kind::receive, count, peer, recvbuff}, nullptr, 0, count, datatype, comm,
                  stream);
}
