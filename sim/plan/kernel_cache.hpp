// Kernel models kept between plans: a sweep would otherwise decode the same tables for every point.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "kernels/kernel_model.hpp"
#include "sim/plan/profile/profile.hpp"

namespace rackcast {

class KernelCache {
 public:
  /// `profile` is a user's, or null. Safe to call from any thread.
  KernelModel get(const Accelerator& gpu, std::string_view engine,
                  const std::shared_ptr<const Profile>& profile) {
    constexpr std::size_t most_kept = 64;
    const std::scoped_lock lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.engine == engine && entry.profile == profile && entry.kernels.gpu() == gpu)
        return entry.kernels;
    }
    const Value none;
    KernelModel kernels(gpu, engine, profile ? profile->document.or_null("kernels") : none);
    if (entries_.size() == most_kept) entries_.pop_front();
    entries_.push_back({std::string(engine), profile, kernels});
    return kernels;
  }

 private:
  struct Entry {
    std::string engine;
    std::shared_ptr<const Profile> profile;  ///< Held, so that no other takes its address.
    KernelModel kernels;
  };
  std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace rackcast
