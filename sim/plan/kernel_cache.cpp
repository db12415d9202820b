#include "sim/plan/kernel_cache.hpp"

namespace rackcast {

KernelModel KernelCache::get(const Accelerator& gpu, std::string_view engine,
                             const std::shared_ptr<const Value>& profile) {
  constexpr std::size_t most_kept = 64;
  const std::scoped_lock lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.engine == engine && entry.profile == profile && entry.kernels.gpu() == gpu)
      return entry.kernels;
  }
  const Value none;
  KernelModel kernels(gpu, engine, profile ? profile->or_null("kernels") : none);
  if (entries_.size() == most_kept) entries_.pop_front();
  entries_.push_back({std::string(engine), profile, kernels});
  return kernels;
}

}  // namespace rackcast
