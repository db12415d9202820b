#include "sim/study/size/fleet/sizing.hpp"

#include <fmt/core.h>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sim/study/size/fleet/groups/allocation.hpp"
#include "sim/study/size/fleet/planner.hpp"
#include "sim/study/size/purchase.hpp"

namespace rackcast {
namespace {

int gpus_of_another_kind(const ServiceQuestion& service, const Candidate& candidate) {
  if (!service.owned || is_same_kind(service.owned->cluster(), candidate.cluster())) return 0;
  return service.owned->cluster().nodes.value() * service.owned->cluster().gpus_per_node;
}

/// What passed, in a purchase that has been given more where its nodes' loss called for that.
Deployment without_spares(const SizedCandidate& sized) {
  Deployment needed = sized.purchase.deployment;
  const Deployment usual = with_spares(sized.planned, sized.cluster(), sized.nodes_down);
  for (std::size_t pool = 0; pool < needed.pools.size(); ++pool) {
    needed.pools[pool].layout.replicas -=
        usual.pools[pool].layout.replicas - sized.planned.pools[pool].layout.replicas;
  }
  return needed;
}

/// `run` is of so many `times` the load.
TokenRates stated_tokens(const Workload& load, const std::optional<Duration>& deadline,
                         const RunResult& run, double times) {
  if (!deadline && (load.concurrency || load.is_batch()))
    return {run.throughput().input_tokens / times, run.throughput().output_tokens / times};
  const double rate =
      deadline ? static_cast<double>(load.requests) / deadline->value : load.offered_rate().value();
  return {rate * load.mean_input_tokens(), rate * load.mean_output_tokens()};
}

}  // namespace

const ReplicaGroup* main_group(const Fleet& fleet) {
  const ReplicaGroup* main = nullptr;
  const auto weight = [](const ReplicaGroup* group) {
    return group == nullptr ? std::pair(false, 0)
                            : std::pair(!group->scenario.workload.is_batch(), group->added_gpus);
  };
  for (const ServiceYear& service : fleet.busiest().services) {
    for (const ReplicaGroup& group : service.groups) {
      if (group.kind == ReplicaGroup::Kind::added && weight(&group) > weight(main)) main = &group;
    }
  }
  return main;
}

SizedCandidate FleetSizing::size_service(const ServiceQuestion& service, const OwnedLayouts& owned,
                                         ServiceLayouts& layouts) const {
  const Candidate& given = service.candidates[candidate_];
  const int owned_gpus = gpus_of_another_kind(service, given);
  layouts = {
      .service = &service, .day = given.scenario.workload, .may_be_laid_out = !given.fixed_layout};
  if (service.deadline) {
    const BatchLayout& batch =
        layouts.added_batch.emplace(find_batch_layout(given, options_, *service.deadline));
    if (owned_gpus > 0) layouts.owned_batch = owned.batch;
    layouts.tokens = stated_tokens(layouts.day, service.deadline, batch.run, 1);
    SizedCandidate sized{given};
    sized.minimum = batch.scenario;
    sized.run = batch.run;
    sized.seeds = 1;
    sized.planned = sized.purchase.deployment = batch.scenario.system.deployment;
    return sized;
  }

  // A lone service is sized for the share that owned GPUs leave, and one of several for its peak.
  const double planned = options_.planned_load();
  Candidate candidate = as_judged(given, service, options_);
  const Workload judged = candidate.scenario.workload;
  SizingOptions options = options_;
  double times = 1;
  if (!service.name.empty()) {
    times = planned;
    options.growth = options.headroom = 0;
  } else if (owned_gpus > 0 && owned.alone) {
    const auto part = on_owned_gpus({owned.alone, {true, true}}, planned, owned_gpus, options_);
    if (part && part->load < planned) times = 1 - part->load / planned;
  }
  candidate.scenario.workload = scale_load(judged, times);
  SizedCandidate sized = size_candidate(candidate, options, [](SizingStage, const Deployment&) {});
  if (!sized.found()) return sized;
  sized.reason.clear();
  ScenarioSpec whole = sized.scenario;
  whole.workload = judged;
  options.policy.has_cells = sized.has_cells;
  layouts.added.counts = std::make_shared<const ReplicaCounts>(
      whole, options.policy,
      ReplicaCounts::Known{without_spares(sized), times * options.planned_load(), true});
  if (owned_gpus > 0) layouts.owned = best_owned_use(layouts, given, owned, options_);
  layouts.tokens = stated_tokens(layouts.day, {}, *sized.run, times);
  return sized;
}

FleetSizing::FleetSizing(const SizingQuestion& question, std::span<const OwnedLayouts> owned,
                         std::size_t candidate, SizingOptions options,
                         const std::function<void(SizingStage)>& on_stage, SizedCandidate& sized)
    : candidate_(candidate),
      options_(std::move(options)),
      sized_(sized),
      services_(question.services.size()) {
  std::vector<SizedCandidate> parts(services_.size());
  parallel_for(parts.size(), [&](std::size_t index) {
    const ServiceQuestion& service = question.services[index];
    try {
      parts[index] = size_service(service, owned[index], services_[index]);
    } catch (const Infeasible& reason) {
      parts[index] = {service.candidates[candidate]};
      parts[index].reason = reason.what();
    }
    parts[index].service = service.name;
  });
  const bool is_named = !parts.front().service.empty();
  if (const auto failed = std::ranges::find(parts, false, &SizedCandidate::found);
      failed != parts.end()) {
    sized = *failed;
    if (is_named) sized.reason = fmt::format("for {}, {}", sized.service, sized.reason);
    return;
  }
  sized = *std::ranges::max_element(parts, {},
                                    [](const SizedCandidate& one) { return gpus_of(one.planned); });
  on_stage(SizingStage::proving);
  try {
    sized.fleet = plan_fleet(sized, services_, options_);
  } catch (const Infeasible& reason) {
    sized.run.reset();
    sized.reason = reason.what();
    return;
  }
  if (is_named) sized.services = std::move(parts);
  sized.purchase = purchase_for(*sized.fleet);
  sized.cost = yearly_cost(sized.purchase.order, sized.prices);
  sized.reason = broken_cap(sized.purchase.equipment, sized.cost, sized.cluster(), options_);
  const int most = options_.space.most_gpus_on(sized.cluster());
  if (const int gpus = sized.purchase.order.rented.gpus;
      gpus >= most + sized.cluster().gpus_per_node) {
    sized.reason =
        fmt::format("it needs {} GPUs, over the {} that its `nodes` and sizing.max_gpus allow",
                    with_commas(gpus), with_commas(most));
  }
}

Purchase FleetSizing::purchase_for(const Fleet& fleet) const {
  const ReplicaGroup* main = main_group(fleet);
  Purchase purchase{main != nullptr ? main->spared : sized_.planned, fleet.years.back().order};
  purchase.equipment = purchase.order.at(sized_.prices);
  const ServiceQuestion& service = *services_.front().service;
  int gpus = purchase.equipment.gpus;
  if (service.owned && gpus_of_another_kind(service, sized_) == 0)
    gpus += service.owned->cluster().nodes.value() * sized_.cluster().gpus_per_node;
  for (const ServiceYear& other : fleet.busiest().services) {
    for (const ReplicaGroup& group : other.groups) gpus -= &group != main ? group.added_gpus : 0;
  }
  purchase.gpus_to_fill = std::max(gpus, footprint(purchase.deployment, sized_.cluster()));
  for (const FleetYear& year : fleet.years) {
    if (!options_.years.empty()) purchase.years.push_back(year.order);
  }
  return purchase;
}

std::optional<Purchase> FleetSizing::purchase_if(double slower, double load) const {
  std::vector<ServiceLayouts> services;
  services.reserve(services_.size());
  for (const ServiceLayouts& service : services_) services.push_back(glanced(service, slower));
  try {
    return purchase_for(plan_fleet(sized_, services, options_, load, &sized_.fleet.value()));
  } catch (const Infeasible&) {
    return std::nullopt;
  }
}

std::optional<double> FleetSizing::highest_load() const {
  const ServiceLayouts& service = services_.front();
  const ReplicaGroup* main = main_group(sized_.fleet.value());
  double load = 0;
  for (const ReplicaGroup& group : sized_.fleet->busiest().services.front().groups) {
    const double planned = group.share * options_.planned_load();
    const ReplicaCounts& counts = *(&group == main ? service.added : service.owned.value()).counts;
    const TrialPolicy policy = counts.policy().on_one_seed();
    const Rigour rigour =
        Trials(counts.scenario(), policy, planned).is_large() ? Rigour::glance : Rigour::proof;
    const Deployment all = &group == main ? filled(sized_) : group.spared;
    load += std::max(
        planned,
        rackcast::highest_load(counts.scenario(), policy, all, planned, rigour).value_or(0));
  }
  return service.day.is_batch() ? std::nullopt : std::optional(load);
}

}  // namespace rackcast
