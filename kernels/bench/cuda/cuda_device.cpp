#include "kernels/bench/cuda/cuda_device.hpp"

#include <fmt/core.h>

#include <fstream>

#include "kernels/bench/cuda/kernels.hpp"
#include "kernels/bench/cuda/nvml.hpp"

namespace rackcast::bench {
namespace {

/// The rest is left to NCCL's buffers and the libraries' kernels.
constexpr double usable_share = 0.7;

void check(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(fmt::format("{} failed: {}", call, cudaGetErrorString(status)));
}

int count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  throw std::runtime_error(fmt::format(
      "no usable GPU ({}). The cuda back end needs an NVIDIA driver for CUDA {}; --backend host "
      "measures the CPU instead",
      cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status),
      CUDART_VERSION / 1000));
}

std::string bus_of(int gpu) {
  std::array<char, 32> text{};
  check(cudaDeviceGetPCIBusId(text.data(), text.size(), gpu), "cudaDeviceGetPCIBusId");
  return text.data();
}

std::string architecture_of(int capability) {
  if (capability >= 130 || capability < 80) return "other";
  if (capability >= 120) return "blackwell_rtx";
  if (capability >= 100) return "blackwell";
  if (capability >= 90) return "hopper";
  return capability == 89 ? "ada" : "ampere";
}

Bandwidth nominal_bandwidth(int gpu) {
  int kilohertz = 0;
  int bits = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, gpu), "memory clock query");
  check(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, gpu), "memory width query");
  return Bandwidth(2 * 1e3 * kilohertz * bits / 8);  // Two transfers a clock.
}

/// Among peers that can reach each other's memory, NVLink carries atomics and PCIe does not.
void find_peers(int gpu, int count, DeviceInfo& info) {
  info.visible_peers = count - 1;
  for (int peer = 0; peer < count; ++peer) {
    if (peer == gpu) continue;
    int reachable = 0;
    check(cudaDeviceCanAccessPeer(&reachable, gpu, peer), "cudaDeviceCanAccessPeer");
    if (reachable == 0) continue;
    int atomics = 0;
    check(cudaDeviceGetP2PAttribute(&atomics, cudaDevP2PAttrNativeAtomicSupported, gpu, peer),
          "cudaDeviceGetP2PAttribute");
    (atomics != 0 ? info.nvlink_peers : info.pcie_peers).push_back(bus_of(peer));
  }
}

Value cuda_versions() {
  const auto text = [](int code) { return fmt::format("{}.{}", code / 1000, code % 1000 / 10); };
  int driver = 0;
  int runtime = 0;
  check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  check(cudaRuntimeGetVersion(&runtime), "cudaRuntimeGetVersion");
  Value versions = Value::map();
  std::ifstream module("/sys/module/nvidia/version");
  if (std::string release; module >> release) versions.set("driver", release);
  return versions.set("cuda_driver", text(driver))
      .set("cuda_runtime", text(runtime))
      .set("cublaslt", dotted_version(cublasLtGetVersion()));
}

Handle<void*> allocate(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), fmt::format("cudaMalloc of {} bytes", bytes));
  return {memory, cudaFree};
}

Handle<cudaEvent_t> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  return {event, cudaEventDestroy};
}

/// A library may leave behind an error that it has dealt with; our launch must not inherit it.
void forget_handled_errors() { static_cast<void>(cudaGetLastError()); }

}  // namespace

CudaDevice::CudaDevice(int local_rank) {
  const int count = count_gpus();
  const int gpu = count == 1 ? 0 : local_rank;
  if (gpu >= count) {
    throw std::runtime_error(
        fmt::format("more ranks than the host's {} GPUs; start one rank a GPU", count));
  }
  check(cudaSetDevice(gpu), "cudaSetDevice");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, gpu), "cudaGetDeviceProperties");
  capability_ = 10 * properties.major + properties.minor;

  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  stream_ = {created, cudaStreamDestroy};
  start_ = make_event();
  stop_ = make_event();
  workspace_ = allocate(workspace_bytes);
  cublaslt_ = open_cublaslt();

  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  info = {.name = properties.name,
          .bus = bus_of(gpu),
          .architecture = architecture_of(capability_),
          .engine = "cublaslt",
          .sms = properties.multiProcessorCount,
          .memory = static_cast<std::int64_t>(total),
          .usable = static_cast<std::int64_t>(usable_share * static_cast<double>(free)),
          .cache = properties.l2CacheSize,
          .memory_bandwidth = nominal_bandwidth(gpu),
          .versions = cuda_versions()};
  for (const unsigned char byte : properties.uuid.bytes) info.id += fmt::format("{:02x}", byte);
  find_peers(gpu, count, info);
  info.fabric = nvlink_fabric_of(info.bus);
}

std::byte* CudaDevice::reserve(std::int64_t bytes) {
  if (bytes > reserved_) {
    check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
    scratch_.reset();
    scratch_ = allocate(bytes);
    reserved_ = bytes;
  }
  return static_cast<std::byte*>(scratch_.get());
}

void CudaDevice::fill(std::byte* target, std::int64_t bytes, const Pattern& pattern) {
  forget_handled_errors();
  check(launch_fill(target, bytes, pattern, stream()), "the fill kernel");
}

void CudaDevice::copy(std::byte* target, const std::byte* source, std::int64_t bytes) {
  forget_handled_errors();
  check(launch_copy(target, source, bytes, stream()), "the copy kernel");
}

void CudaDevice::launch_empty_kernel() {
  forget_handled_errors();
  check(launch_empty(stream()), "the empty kernel");
}

void CudaDevice::read(void* target, const std::byte* source, std::int64_t bytes) {
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToHost, stream()),
        "cudaMemcpyAsync");
  check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
}

void CudaDevice::write(std::byte* target, const void* source, std::int64_t bytes) {
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyHostToDevice, stream()),
        "cudaMemcpyAsync");
  check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
}

Value CudaDevice::condition() const { return gpu_condition(info.bus); }

Replay CudaDevice::record(const Work& work, std::int64_t calls) {
  std::function<void()> batch = [&work, calls] {
    for (std::int64_t i = 0; i < calls; ++i) work.call(i % work.cycle);
  };
  if (work.graph) {
    batch = [this, graph = capture(batch)] {
      check(cudaGraphLaunch(graph.get(), stream()), "cudaGraphLaunch");
    };
  }
  return [this, batch, calls](bool lead_in) {
    if (lead_in) batch();
    check(cudaEventRecord(start_.get(), stream()), "cudaEventRecord");
    batch();
    check(cudaEventRecord(stop_.get(), stream()), "cudaEventRecord");
    check(cudaEventSynchronize(stop_.get()), "cudaEventSynchronize");
    float elapsed = 0;
    check(cudaEventElapsedTime(&elapsed, start_.get(), stop_.get()), "cudaEventElapsedTime");
    return milliseconds(elapsed) / static_cast<double>(calls);
  };
}

Handle<cudaGraphExec_t> CudaDevice::capture(const std::function<void()>& batch) {
  // Thread-local, so that NCCL's own threads stay free to call CUDA meanwhile.
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal),
        "cudaStreamBeginCapture");
  cudaGraph_t captured = nullptr;
  try {
    batch();
  } catch (...) {
    if (cudaStreamEndCapture(stream(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
    throw;
  }
  check(cudaStreamEndCapture(stream(), &captured), "cudaStreamEndCapture");
  const Handle<cudaGraph_t> graph(captured, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, captured, 0), "cudaGraphInstantiate");
  return {executable, cudaGraphExecDestroy};
}

}  // namespace rackcast::bench
