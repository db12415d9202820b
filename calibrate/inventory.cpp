#include "calibrate/inventory.hpp"

#include <sched.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "kernels/bench/kernel_task.hpp"

namespace rackcast::bench {
namespace {

std::set<std::filesystem::path> entries_in(const std::filesystem::path& folder) {
  std::error_code absent;
  return {std::filesystem::directory_iterator(folder, absent), {}};
}

std::string first_line(const std::filesystem::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

int usable_cores() {
  cpu_set_t cores;
  // The call fails only on a host with more cores than the set holds.
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

Value nccl_variables() {
  std::set<std::string_view> settings;
  for (char** entry = environ; *entry != nullptr; ++entry) settings.insert(*entry);
  Value variables = Value::map();
  for (const std::string_view setting : settings) {
    const std::size_t equals = setting.find('=');
    if (setting.starts_with("NCCL_"))
      variables.set(printable(setting.substr(0, equals)), printable(setting.substr(equals + 1)));
  }
  return variables;
}

}  // namespace

Value find_nics(const std::string& sysfs) {
  Value nics = Value::list();
  for (const auto& adapter : entries_in(std::filesystem::path(sysfs) / "class/infiniband")) {
    for (const auto& port : entries_in(adapter / "ports")) {
      const std::string rate = first_line(port / "rate");  // "400 Gb/sec (4X NDR)"
      const std::optional<double> gigabits = parse_number(rate.substr(0, rate.find(' ')));
      if (!first_line(port / "state").ends_with(" ACTIVE") || gigabits.value_or(0) <= 0) continue;
      nics.push(Value::map({{"name", adapter.filename().string() + ':' + port.filename().string()},
                            {"link_layer", first_line(port / "link_layer")},
                            {"gigabits", *gigabits}}));
    }
  }
  return nics;
}

void leave_single_core() {
  if (usable_cores() > 1) return;
  cpu_set_t all;
  std::memset(&all, 0xFF, sizeof all);
  sched_setaffinity(0, sizeof all, &all);
}

Value condition_under_load(Device& device) {
  constexpr std::int64_t side = 8192;
  if (device.condition().is_null()) return {};
  std::future<Value> sample = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    return device.condition();
  });
  run_kernel(device, {.shape = {GemmType::bf16, side, side, side}},
             {.batch = milliseconds(20),
              .warm_up = milliseconds(700),
              .least_samples = 1,
              .most_samples = 1},
             2);
  return sample.get();
}

Value inventory_of(const DeviceInfo& info, const std::vector<GemmType>& types,
                   const Value& condition) {
  Value device = Value::map({{"name", info.name}});
  if (info.is_gpu) {
    device.set("uuid", info.id)
        .set("pci", info.bus)
        .set("nvlink_peers", Value::list_of(info.nvlink_peers))
        .set("pcie_peers", Value::list_of(info.pcie_peers));
  }
  if (!info.fabric.empty()) device.set("fabric", info.fabric);
  if (!condition.is_null()) device.set("under_load", condition);
  device.set("cores", usable_cores());
  const auto number = [](GemmType type) { return static_cast<int>(type); };
  return Value::map({{"device", std::move(device)},
                     {"usable", info.usable},
                     {"cache", info.cache},
                     {"types", Value::list_of(types, number)},
                     {"versions", info.versions},
                     {"environment", nccl_variables()},
                     {"nics", find_nics("/sys")}});
}

}  // namespace rackcast::bench
