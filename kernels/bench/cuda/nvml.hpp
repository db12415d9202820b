// What the driver's management library says of a GPU, by its PCI address.
#pragma once

#include <string>

#include "base/value.hpp"

namespace rackcast::bench {

/// As `DeviceInfo::fabric`.
std::string nvlink_fabric_of(const std::string& bus);
/// As `Device::condition`; null without the library.
Value gpu_condition(const std::string& bus);

}  // namespace rackcast::bench
