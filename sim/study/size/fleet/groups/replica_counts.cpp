#include "sim/study/size/fleet/groups/replica_counts.hpp"

#include <cmath>

#include "sim/study/size/purchase.hpp"

namespace rackcast {
namespace {

/// The work is done outside the lock, so two threads may both do it.
auto remembered(std::mutex& mutex, auto& known, const auto& key, const auto& find) {
  {
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  auto answer = find();
  const std::lock_guard lock(mutex);
  return known[key] = std::move(answer);
}

}  // namespace

std::optional<Deployment> ReplicaCounts::counted_at(double load, Rigour rigour) const {
  const double scale = load / known_.load;
  if (known_.is_judged && std::abs(scale - 1) < 1e-9) return known_.deployment;
  return remembered(mutex_, counts_, std::pair(load, rigour), [&] {
    const Trials trials(scenario_, rigour == rigour_ ? policy_ : policy_.on_one_seed(), load);
    return resized(trials, known_.deployment, scale, rigour);
  });
}

std::optional<Deployment> ReplicaCounts::about(double load) const {
  constexpr double ratio = 1.5;
  constexpr double lowest_step = -16;
  const double step = std::max(lowest_step, std::log(load / known_.load) / std::log(ratio));
  const auto load_at = [&](double whole) { return known_.load * std::pow(ratio, whole); };
  const Rigour rigour = std::min(rigour_, Rigour::all_seeds);
  const double high = load_at(std::ceil(step - 1e-9));
  std::optional<Deployment> above = counted_at(high, rigour);
  if (!above || most_replicas(*above) == 1) return above;
  const std::optional<Deployment> below = counted_at(load_at(std::ceil(step - 1e-9) - 1), rigour);
  for (std::size_t pool = 0; below && pool < above->pools.size(); ++pool) {
    int& replicas = above->pools[pool].layout.replicas;
    const double rise = std::clamp((load * ratio / high - 1) / (ratio - 1), 0.0, 1.0);
    replicas = static_cast<int>(
        std::ceil(std::lerp(below->pools[pool].layout.replicas, replicas, rise) - 1e-9));
  }
  return above;
}

std::optional<double> ReplicaCounts::carried_by(const Deployment& deployment) const {
  return remembered(mutex_, loads_, to_text(deployment), [&] {
    const double guess = known_.load * gpus_of(deployment) / gpus_of(known_.deployment);
    return highest_load(scenario_, policy_, deployment, guess, rigour_);
  });
}

std::shared_ptr<const ReplicaCounts> ReplicaCounts::glanced(double slower) const {
  constexpr int coarser = 4;
  TrialPolicy policy = policy_;
  policy.count_steps /= coarser;
  return std::make_shared<const ReplicaCounts>(on_slower_hardware(scenario_, slower), policy,
                                               Known{known_.deployment, known_.load / slower},
                                               Rigour::glance);
}

}  // namespace rackcast
