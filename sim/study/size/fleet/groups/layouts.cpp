#include "sim/study/size/fleet/groups/layouts.hpp"

#include "base/document.hpp"
#include "base/parallel.hpp"

namespace rackcast {
namespace {

/// Engines move KV between two kinds of GPU only if both keep it alike. The pair is simulated on
/// the owned cluster's links, so those must not be the faster.
bool may_pair(const Candidate& owned, const Candidate& added, const SizingOptions& options) {
  const ClusterSpec& old = owned.cluster();
  const ClusterSpec& fresh = added.cluster();
  return options.space.has_pools(2) && !added.fixed_layout && !is_same_kind(old, fresh) &&
         !old.gpu.vendor().empty() && old.gpu.vendor() == fresh.gpu.vendor() &&
         old.gpus_per_node == fresh.gpus_per_node && old.gpus_per_domain == fresh.gpus_per_domain &&
         old.scale_up.bandwidth <= fresh.scale_up.bandwidth &&
         old.nic_bandwidth * old.nics_per_node <= fresh.nic_bandwidth * fresh.nics_per_node &&
         old.scale_out.kind != ScaleOutKind::graph && old.scale_out.shape.empty() &&
         setting::same(describe(owned.scenario.system.precisions),
                       describe(added.scenario.system.precisions)) &&
         setting::same(owned.scenario.system.engine, added.scenario.system.engine);
}

/// Layouts are compared at the whole load, which may take more nodes than there are.
ScenarioSpec on_any_number_of_nodes(ScenarioSpec scenario) {
  ClusterSpec& cluster = scenario.system.cluster;
  cluster.nodes.reset();
  cluster.faults.clear();
  cluster.scale_out.shape.clear();
  if (cluster.scale_out.kind == ScaleOutKind::graph)
    cluster.scale_out.kind = ScaleOutKind::fat_tree;
  return scenario;
}

std::optional<Deployment> cheapest_pair(const ScenarioSpec& scenario, const SizingOptions& options,
                                        SearchSpace space) {
  space.pools = {2};
  return find_cheapest(Trials(scenario, options.policy, options.planned_load()), space, 0,
                       Rigour::glance)
      .best;
}

OwnedLayouts lay_out_owned(const ServiceQuestion& service, const SizingOptions& options) {
  const Candidate owned = as_judged(service.owned.value(), service, options);
  OwnedLayouts layouts;
  if (service.deadline) {
    try {
      layouts.batch = find_batch_layout(owned, options, *service.deadline);
    } catch (const Infeasible&) {
      // The added GPUs then do all of the work.
    }
    return layouts;
  }
  const int gpus = owned.cluster().nodes.value() * owned.cluster().gpus_per_node;
  const ScenarioSpec unbounded = on_any_number_of_nodes(owned.scenario);
  SearchSpace space = options.space;
  space.is_wanted = [=](const PoolSpec& pool) { return pool.layout.replica_gpus() <= gpus; };
  const Trials trials(unbounded, options.policy, options.planned_load());
  std::optional<Deployment> best = find_cheapest(trials, space, options.nodes_down).best;
  if (best && best->pools.size() > 1) {
    layouts.pair = best;
    if (gpus_of(scaled_to(*best, 1)) > gpus / 2) {
      // So few could not keep the pools' proportion.
      space.pools = {1};
      if (auto single = find_cheapest(trials, space, options.nodes_down).best) best = single;
    }
  }
  if (!best) return layouts;
  layouts.alone = std::make_shared<const ReplicaCounts>(
      owned.scenario, options.policy, ReplicaCounts::Known{*best, options.planned_load()});
  const auto pairs = [&](const Candidate& added) { return may_pair(owned, added, options); };
  if (!layouts.pair && std::ranges::any_of(service.candidates, pairs))
    layouts.pair = cheapest_pair(unbounded, options, options.space);
  return layouts;
}

}  // namespace

ReplicaGroup::Kind GroupLayout::kind() const {
  using enum ReplicaGroup::Kind;
  return is_owned[0] != is_owned[1] ? mixed : is_owned[0] ? owned : added;
}

double GroupLayout::gpus_per_load(bool owned) const {
  double gpus = 0;
  for (std::size_t pool = 0; pool < counts->known().deployment.pools.size(); ++pool)
    gpus += is_owned.at(pool) == owned ? counts->gpus_per_load(pool) : 0;
  return gpus;
}

Candidate as_judged(Candidate candidate, const ServiceQuestion& service,
                    const SizingOptions& options) {
  if (!service.name.empty())
    candidate.scenario.workload = Workload(StandIns(candidate.scenario, options.policy).workload());
  return candidate;
}

std::vector<OwnedLayouts> owned_layouts(const SizingQuestion& question) {
  std::vector<OwnedLayouts> layouts(question.services.size());
  parallel_for(layouts.size(), [&](std::size_t index) {
    const ServiceQuestion& service = question.services[index];
    const auto is_alike = [&](const Candidate& added) {
      return is_same_kind(service.owned->cluster(), added.cluster());
    };
    if (service.owned && !std::ranges::all_of(service.candidates, is_alike))
      layouts[index] = lay_out_owned(service, question.options);
  });
  return layouts;
}

std::optional<GroupLayout> best_owned_use(const ServiceLayouts& layouts, const Candidate& candidate,
                                          const OwnedLayouts& owned, const SizingOptions& options) {
  constexpr double clearly_more = 1.15;
  if (!owned.alone) return std::nullopt;
  GroupLayout best{owned.alone, {true, true}};
  if (!owned.pair || !may_pair(layouts.service->owned.value(), candidate, options)) return best;
  const ReplicaCounts& added = *layouts.added.counts;
  const double load = options.planned_load();
  const bool is_pair = added.known().deployment.pools.size() > 1;
  const std::optional<Deployment> pair =
      is_pair ? added.known().deployment : cheapest_pair(added.scenario(), options, options.space);
  if (!pair) return best;

  ScenarioSpec scenario = on_any_number_of_nodes(owned.alone->scenario());
  scenario.document.set_path("cluster.nodes", Value());
  double least_saving = layouts.saving(best) * clearly_more;
  for (const std::size_t old : {0, 1}) {
    Deployment mixed = *owned.pair;
    PoolSpec& fresh = mixed.pools[1 - old] = pair->pools[1 - old];
    fresh.gpu = describe(candidate.cluster().gpu);
    if (is_pair)
      fresh.layout.replicas =
          static_cast<int>(std::ceil(fresh.layout.replicas * load / added.known().load));
    const GroupLayout use{std::make_shared<const ReplicaCounts>(scenario, options.policy,
                                                                ReplicaCounts::Known{mixed, load}),
                          {old == 0, old == 1}};
    if (layouts.saving(use) <= least_saving) continue;
    least_saving = layouts.saving(use);
    best = use;
  }
  return best;
}

ServiceLayouts glanced(ServiceLayouts layouts, double slower) {
  if (layouts.added.counts) layouts.added.counts = layouts.added.counts->glanced(slower);
  if (layouts.owned) layouts.owned->counts = layouts.owned->counts->glanced(slower);
  for (std::optional<BatchLayout>* batch : {&layouts.added_batch, &layouts.owned_batch}) {
    if (*batch) (*batch)->rate /= slower;
  }
  return layouts;
}

}  // namespace rackcast
