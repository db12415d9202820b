// A callback for long work. This header is public.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace rackcast {

/// Told how much is done; may be empty, and may be called from any thread.
using Progress = std::function<void(std::string_view task, std::size_t done, std::size_t total)>;

}  // namespace rackcast
