// NVML, by its manual, and the loader that finds it and cuDNN.
#include <array>
#include <cstring>
#include <map>

#include "kernels/bench/cuda/loader.hpp"
#include "tests/calibrate/standin/standin.hpp"

namespace rackcast::standin {
namespace {

int nvml_starts = 0;

void require_gpu(void* device) { require(device == &machine(), "NVML's handle must be its own"); }

int start_nvml() {
  ++nvml_starts;
  return 0;
}

int find_gpu(const char* bus, void** device) {
  require(nvml_starts > 0, "NVML must be started first");
  require(std::strlen(bus) == 12, "a PCI address must be whole");
  *device = &machine();
  return 0;
}

int clock_of(void* device, int type, unsigned* megahertz) {
  require_gpu(device);
  require(type == 1 || type == 2, "a clock must be the SMs' or the memory's");
  *megahertz = type == 2 ? 2619 : machine().fault == Fault::slow ? 1200 : 1980;
  return 0;
}

int highest_clock_of(void* device, int type, unsigned* megahertz) {
  require_gpu(device);
  *megahertz = type == 2 ? 2619 : 1980;
  return 0;
}

int usual_power_limit(void* device, unsigned* milliwatts) {
  require_gpu(device);
  *milliwatts = 700'000;
  return 0;
}

int power_limit(void* device, unsigned* milliwatts) {
  usual_power_limit(device, milliwatts);
  if (machine().fault == Fault::slow) *milliwatts = 500'000;
  return 0;
}

int throttle_reasons(void* device, unsigned long long* bits) {
  require_gpu(device);
  *bits = machine().fault == Fault::slow ? 0x44 : 0x4;
  return 0;
}

/// In words: version, four of the cluster's id, status, clique, state and health.
int fabric_of(void* device, void* info) {
  require_gpu(device);
  std::array<std::uint32_t, 9> words{};
  std::memcpy(words.data(), info, sizeof words);
  require(words[0] == 0x02000024, "the fabric's record must be of version 2");
  if (machine().per_domain > 0) {
    words[1] = 0xABCD;
    words[6] = machine().rank / machine().per_domain;
  }
  words[7] = 3;
  std::memcpy(info, words.data(), sizeof words);
  return 0;
}

}  // namespace
}  // namespace rackcast::standin

void* rackcast::bench::find_symbol(const char* library, const char* name) {
  using namespace standin;
  if (std::string_view(library) == "libcudnn.so.9")
    return machine().has_cudnn ? cudnn_symbol(name) : nullptr;
  require(std::string_view(library) == "libnvidia-ml.so.1", "a library must be cuDNN or NVML");
  static const std::map<std::string_view, void*> functions{
      {"nvmlInit_v2", reinterpret_cast<void*>(start_nvml)},
      {"nvmlDeviceGetHandleByPciBusId_v2", reinterpret_cast<void*>(find_gpu)},
      {"nvmlDeviceGetClockInfo", reinterpret_cast<void*>(clock_of)},
      {"nvmlDeviceGetMaxClockInfo", reinterpret_cast<void*>(highest_clock_of)},
      {"nvmlDeviceGetEnforcedPowerLimit", reinterpret_cast<void*>(power_limit)},
      {"nvmlDeviceGetPowerManagementDefaultLimit", reinterpret_cast<void*>(usual_power_limit)},
      {"nvmlDeviceGetCurrentClocksThrottleReasons", reinterpret_cast<void*>(throttle_reasons)},
      {"nvmlDeviceGetGpuFabricInfoV", reinterpret_cast<void*>(fabric_of)}};
  return functions.at(name);
}
