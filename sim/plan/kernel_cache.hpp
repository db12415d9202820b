// Kernel models kept between plans: a sweep would otherwise decode the same tables for every point.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "kernels/kernel_model.hpp"

namespace rackcast {

class KernelCache {
 public:
  /// `profile` is a user's whole profile, or null. Safe to call from any thread.
  KernelModel get(const Accelerator& gpu, std::string_view engine,
                  const std::shared_ptr<const Value>& profile);

 private:
  struct Entry {
    std::string engine;
    std::shared_ptr<const Value> profile;  ///< Held, so that no other takes its address.
    KernelModel kernels;
  };
  std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace rackcast
