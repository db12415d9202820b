#include "sim/study/size/fleet/timetable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/parallel.hpp"
#include "base/text.hpp"

namespace rackcast {
namespace {

Deployment larger_of(Deployment one, const Deployment& other) {
  for (std::size_t pool = 0; pool < one.pools.size(); ++pool) {
    int& replicas = one.pools[pool].layout.replicas;
    replicas = std::max(replicas, other.pools[pool].layout.replicas);
  }
  return one;
}

}  // namespace

Timetable::Timetable(std::vector<Allotment> allotted, const Day& day,
                     const std::vector<std::vector<double>>& levels, const ClusterSpec& added,
                     const SizingOptions& options)
    : groups(std::move(allotted)), day_(day), levels_(levels), added_(added), options_(options) {
  for (Allotment& group : groups) {
    group.by_slot.assign(day.slots().size(), group.needed);
    const ScenarioSpec& scenario = group.layout.counts->scenario();
    const PoolShape pool =
        shape_pool(scenario.system, group.needed.pools.back(), lengths_of(scenario));
    stated_leads_.push_back(pool.engine.start_time.value_or(Duration()));
    start_time_ = std::max(start_time_, pool.start_time(added.gpus_per_node));
  }
}

void Timetable::follow_the_day(double margin) {
  parallel_for(groups.size(), [&](std::size_t index) {
    Allotment& group = groups[index];
    for (std::size_t slot = 0; const double level : levels_[group.service]) {
      Deployment& count = group.by_slot[slot++] = group.needed;
      if (level * margin == 1) continue;
      const std::optional<Deployment> about =
          group.layout.counts->about(group.load * level * margin);
      for (std::size_t pool = 0; about && pool < count.pools.size(); ++pool) {
        int& replicas = count.pools[pool].layout.replicas;
        const int wanted = about->pools[pool].layout.replicas;
        // Only GPUs that can be hired may pass the peak's count.
        const bool may_grow = level * margin > 1 && !group.layout.is_owned.at(pool);
        replicas = may_grow ? std::max(replicas, wanted) : std::min(replicas, wanted);
      }
    }
  });
}

void Timetable::prove_busiest() {
  constexpr int most_proofs = 4;
  std::set<std::size_t> proved;
  for (int proofs = 0; proofs < most_proofs; ++proofs) {
    const Shifts gpus = held(false, Duration());
    const auto nodes_in = [&](std::size_t slot) {
      return ceil_div(gpus[slot].count, added_.gpus_per_node);
    };
    const auto busiest =
        static_cast<std::size_t>(std::ranges::max_element(gpus, {}, &Shift::count) - gpus.begin());
    if (std::ranges::any_of(proved,
                            [&](std::size_t slot) { return nodes_in(slot) == nodes_in(busiest); }))
      return;
    proved.insert(busiest);
    parallel_for(groups.size(), [&](std::size_t index) {
      Allotment& group = groups[index];
      const std::vector<double>& levels = levels_[group.service];
      if (levels[busiest] == 1 || levels[busiest] == 0 ||
          group.layout.kind() == ReplicaGroup::Kind::owned)
        return;
      const Deployment exact =
          group.layout.counts->at(group.load * levels[busiest]).value_or(group.needed);
      for (std::size_t slot = 0; slot < levels.size(); ++slot) {
        if (levels[slot] == levels[busiest]) group.by_slot[slot] = exact;
      }
    });
  }
}

int Timetable::peaks_together() const {
  std::vector<PoolSpec> pools;
  for (const Allotment& group : groups) group.list_pools(group.needed, false, options_, pools);
  return footprint_of(std::move(pools), added_);
}

Shifts Timetable::held(bool owned, std::optional<Duration> lead,
                       std::optional<std::size_t> service) const {
  const std::vector<Duration>& slots = day_.slots();
  Shifts gpus;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    std::vector<PoolSpec> pools;
    const ClusterSpec* cluster = &added_;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      const Allotment& group = groups[index];
      if (service && group.service != service) continue;
      Deployment count = group.by_slot[slot];
      Duration left = std::min(day_.length(), lead.value_or(stated_leads_[index]));
      for (std::size_t later = slot + 1; left > microseconds(1);
           left = left - slots[later++ % slots.size()])
        count = larger_of(std::move(count), group.by_slot[later % slots.size()]);
      group.list_pools(count, owned, options_, pools);
      if (owned && group.layout.kind() != ReplicaGroup::Kind::added) cluster = &group.cluster();
    }
    gpus.push_back({slots[slot], footprint_of(std::move(pools), *cluster)});
  }
  return gpus;
}

int Timetable::largest_replica() const {
  std::vector<PoolSpec> pools;
  for (const Allotment& group : groups) group.list_pools(group.needed, false, options_, pools);
  int largest = 1;
  for (const PoolSpec& pool : pools) largest = std::max(largest, pool.layout.replica_gpus());
  return largest;
}

ScenarioSpec Timetable::in_shifts(const Allotment& group, const Workload& day, int base_gpus,
                                  Duration start_time) const {
  ScenarioSpec scenario = group.layout.counts->scenario();
  scenario.workload = scale_load(day, group.load);
  Deployment& deployment = scenario.system.deployment = group.needed;
  const auto too_many = [&](int count) {
    return group.gpus(scaled_to(deployment, count), false, options_) > base_gpus;
  };
  const int most = most_replicas(deployment);
  const Deployment base =
      scaled_to(deployment, least_passing(1, most, most, too_many).value_or(most + 1) - 1);
  const double stretch = scenario.workload.cycle().value().length / day_.length();
  for (std::size_t index = 0; index < deployment.pools.size(); ++index) {
    if (group.layout.is_owned.at(index)) continue;
    Shifts serving;
    for (std::size_t slot = 0; slot < group.by_slot.size(); ++slot)
      serving.push_back({day_.slots()[slot] * stretch,
                         larger_of(base, group.by_slot[slot]).pools[index].layout.replicas});
    PoolSpec& pool = deployment.pools[index];
    pool.layout.shifts = started_early(serving, start_time);
    pool.layout.replicas = most_of(serving);
    pool.engine.set("start_time", number_text(start_time.value) + " s");
    if (pool.layout.shifts.size() == 1) pool.layout.shifts.clear();
  }
  return scenario;
}

}  // namespace rackcast
