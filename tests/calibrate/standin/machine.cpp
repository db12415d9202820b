// The imagined machine, its memory, and the queries about it.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "tests/calibrate/standin/standin.hpp"

namespace rackcast::standin {
namespace {

constexpr std::uint64_t memory_bytes = std::uint64_t{80} << 30;
constexpr int l2_bytes = 50 << 20;
constexpr int faulty_rank = 2;

struct Region {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  View view;
};

struct Memory {
  /// Not a canonical address, so the host cannot touch it by mistake.
  std::uint64_t next = std::uint64_t{1} << 60;
  std::uint64_t used = 0;
  std::map<std::uint64_t, std::uint64_t> sizes;
  std::vector<Region> regions;  ///< Oldest first.
};

Memory& memory() {
  static Memory state;
  return state;
}

std::uint64_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

std::string variable(const char* name, const char* fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : fallback;
}

Machine machine_from_environment() {
  const std::map<std::string, Fault> faults{{"", Fault::none},       {"slow", Fault::slow},
                                            {"wrong", Fault::wrong}, {"hang", Fault::hang},
                                            {"stop", Fault::stop},   {"error", Fault::error}};
  Machine found{.chip = chip_named(variable("STANDIN_CHIP", "h100")),
                .per_node = std::stoi(variable("STANDIN_PER_NODE", "1")),
                .per_domain = std::stoi(variable("STANDIN_PER_DOMAIN", "0")),
                .rank = std::stoi(variable("OMPI_COMM_WORLD_RANK", "0"))};
  if (found.rank == faulty_rank) found.fault = faults.at(variable("STANDIN_FAULT", ""));
  return found;
}

void forget(std::uint64_t start, std::uint64_t end) {
  std::erase_if(memory().regions,
                [&](const Region& region) { return region.start >= start && region.end <= end; });
}

void require_device(int device) {
  require(device >= 0 && device < machine().per_node, "the device number must exist");
}

}  // namespace

Machine& machine() {
  static Machine state = machine_from_environment();
  return state;
}

Usage& usage() {
  static Usage state;
  return state;
}

Chip chip_named(std::string_view name) {
  if (name == "a100") return {"Stand-in A100-SXM4-80GB", 80, 108, 1'593'000, 5120};
  if (name == "l40s") return {"Stand-in L40S", 89, 142, 9'001'000, 384};
  if (name == "b200") return {"Stand-in B200", 100, 148, 3'996'000, 7680};
  require(name == "h100", "the chip must be a100, l40s, h100 or b200");
  return {"Stand-in H100 80GB HBM3", 90, 132, 2'619'000, 5120};
}

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("stand-in: ") + rule);
}

bool is_aligned(const void* pointer, std::size_t bytes) { return address(pointer) % bytes == 0; }

std::uint32_t View::code(std::uint64_t index, int bits) const {
  const std::uint64_t bit = offset * 8 + index * bits;
  return ((*words)(bit / 32) >> (bit % 32)) & (0xFFFFFFFFU >> (32 - bits));
}

void require_allocated(const void* pointer, std::uint64_t bytes) {
  const auto after = memory().sizes.upper_bound(address(pointer));
  require(after != memory().sizes.begin() &&
              address(pointer) + bytes <= std::prev(after)->first + std::prev(after)->second,
          "a buffer must lie inside a live allocation");
}

View view_of(const void* pointer, std::uint64_t bytes) {
  require_allocated(pointer, bytes);
  const std::uint64_t start = address(pointer);
  const auto& regions = memory().regions;
  const auto newest = std::find_if(regions.rbegin(), regions.rend(), [&](const Region& region) {
    return region.start < start + bytes && start < region.end;
  });
  require(newest != regions.rend() && newest->start <= start && start + bytes <= newest->end,
          "an input must have been written whole");
  View view = newest->view;
  view.offset = start - newest->start;
  return view;
}

void write(void* pointer, std::uint64_t bytes, Words words, std::optional<bench::Pattern> pattern) {
  require_allocated(pointer, bytes);
  const std::uint64_t start = address(pointer);
  forget(start, start + bytes);
  memory().regions.push_back(
      {start, start + bytes, {std::make_shared<const Words>(std::move(words)), 0, pattern}});
}

}  // namespace rackcast::standin

using namespace rackcast::standin;

/// Deals the ranks out to imagined hosts.
int MPI_Get_processor_name(char* name, int* resultlen) {
  *resultlen =
      std::snprintf(name, MPI_MAX_PROCESSOR_NAME, "node%d", machine().rank / machine().per_node);
  return MPI_SUCCESS;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (!machine().has_driver) return cudaErrorInsufficientDriver;
  *count = machine().per_node;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  require(device == machine().rank % machine().per_node, "each rank must take its own GPU");
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  require_device(device);
  const Chip& chip = machine().chip;
  *prop = {};
  chip.name.copy(prop->name, sizeof prop->name - 1);
  std::memcpy(prop->uuid.bytes, &machine().rank, sizeof machine().rank);
  prop->major = chip.capability / 10;
  prop->minor = chip.capability % 10;
  prop->multiProcessorCount = chip.sms;
  prop->l2CacheSize = l2_bytes;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  require_device(device);
  const bool clock = attr == cudaDevAttrMemoryClockRate;
  require(clock || attr == cudaDevAttrGlobalMemoryBusWidth, "the attribute must be one it knows");
  *value = clock ? machine().chip.memory_kilohertz : machine().chip.memory_bits;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* pciBusId, int len, int device) {
  require_device(device);
  require(len >= 13, "a PCI address needs 13 characters");
  std::snprintf(pciBusId, len, "0000:%02x:00.0", device + 1);
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  require_device(peerDevice);
  *canAccessPeer = device != peerDevice ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attr, int srcDevice,
                                      int dstDevice) {
  require(srcDevice != dstDevice, "a link must join two devices");
  require(attr == cudaDevP2PAttrNativeAtomicSupported, "the attribute must be one it knows");
  *value = machine().chip.capability == 89 ? 0 : 1;  // Ada has no NVLink.
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  return cudaDriverGetVersion(runtimeVersion);
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInsufficientDriver ? "no driver" : "an error of the stand-in";
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = memory_bytes;
  *free = memory_bytes - memory().used;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  require(!is_capturing(), "nothing may be allocated during a capture");
  if (memory().used + size > memory_bytes) return cudaErrorMemoryAllocation;
  *devPtr = reinterpret_cast<void*>(memory().next);  // NOLINT(performance-no-int-to-ptr)
  memory().sizes[memory().next] = size;
  memory().used += size;
  // The manual promises 256-byte alignment and no more.
  memory().next += (size / 512 + 1) * 512 + 256;
  ++usage().live_handles;
  return cudaSuccess;
}

cudaError_t cudaFree(void* devPtr) {
  const auto allocation = memory().sizes.find(address(devPtr));
  require(allocation != memory().sizes.end(), "only a live allocation may be freed");
  forget(allocation->first, allocation->first + allocation->second);
  memory().used -= allocation->second;
  memory().sizes.erase(allocation);
  --usage().live_handles;
  return cudaSuccess;
}
