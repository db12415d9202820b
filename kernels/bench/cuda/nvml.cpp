// NVML's header is not part of every toolkit, so the few declarations are repeated from its manual.
#include "kernels/bench/cuda/nvml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/bench/cuda/loader.hpp"

namespace rackcast::bench {
namespace {

/// Whether the call succeeded. An old driver lacks some, and a GPU may not support others.
template <typename... Arguments>
bool ask_nvml(const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(find_symbol("libnvidia-ml.so.1", name));
  return function != nullptr && function(arguments...) == 0;
}

void* nvml_device(const std::string& bus) {
  static const bool started = ask_nvml("nvmlInit_v2");
  void* device = nullptr;
  return started && ask_nvml("nvmlDeviceGetHandleByPciBusId_v2", bus.c_str(), &device) ? device
                                                                                       : nullptr;
}

/// nvmlGpuFabricInfo_v2_t
struct FabricInfo {
  unsigned version = sizeof(FabricInfo) | 2U << 24;
  std::array<std::uint8_t, 16> cluster{};
  int status = 0;
  unsigned clique = 0;
  std::uint8_t state = 0;
  unsigned health = 0;
};

}  // namespace

std::string nvlink_fabric_of(const std::string& bus) {
  constexpr std::uint8_t completed = 3;
  void* device = nvml_device(bus);
  FabricInfo info;
  if (device == nullptr ||
      !ask_nvml("nvmlDeviceGetGpuFabricInfoV", device, static_cast<void*>(&info)) ||
      info.state != completed || info.status != 0)
    return {};
  // A board's own switches report a cluster of zeros.
  if (std::ranges::count(info.cluster, 0) == std::ssize(info.cluster)) return {};
  std::string id;
  for (const std::uint8_t byte : info.cluster) id += fmt::format("{:02x}", byte);
  return fmt::format("{}/{}", id, info.clique);
}

Value gpu_condition(const std::string& bus) {
  constexpr int sm_clock = 1;
  constexpr int memory_clock = 2;
  void* device = nvml_device(bus);
  Value condition;
  if (device == nullptr) return condition;
  const auto add = [&](const char* key, double unit, const char* name, auto... which) {
    if (unsigned number = 0; ask_nvml(name, device, which..., &number))
      condition.set(key, unit * number);
  };
  add("sm_mhz", 1, "nvmlDeviceGetClockInfo", sm_clock);
  add("highest_sm_mhz", 1, "nvmlDeviceGetMaxClockInfo", sm_clock);
  add("memory_mhz", 1, "nvmlDeviceGetClockInfo", memory_clock);
  add("highest_memory_mhz", 1, "nvmlDeviceGetMaxClockInfo", memory_clock);
  add("power_limit_w", 1e-3, "nvmlDeviceGetEnforcedPowerLimit");
  add("default_power_limit_w", 1e-3, "nvmlDeviceGetPowerManagementDefaultLimit");
  if (unsigned long long bits = 0;
      ask_nvml("nvmlDeviceGetCurrentClocksThrottleReasons", device, &bits)) {
    Value reasons = Value::list();
    for (const auto& [mask, reason] : {std::pair{0x2U, "clock setting"},
                                       {0x4U, "power limit"},
                                       {0x8U, "hardware slowdown"},
                                       {0x60U, "temperature"},
                                       {0x80U, "power brake"}}) {
      if ((bits & mask) != 0) reasons.push(reason);
    }
    condition.set("throttled_by", reasons);
  }
  return condition;
}

}  // namespace rackcast::bench
