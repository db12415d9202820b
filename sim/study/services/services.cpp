#include "sim/study/services/services.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "sim/plan/placement.hpp"

namespace rackcast {
namespace {

const Settings<ServiceDocument>& service_settings() {
  using namespace setting;
  constexpr std::string_view own = "For this service alone";
  static const Settings<ServiceDocument> table{
      {"model", schema::ref("model"), own},
      {"precision", schema::ref("precision"), own},
      {"engine", schema::ref("engine"), own},
      {"workload", schema::ref("workload"), own},
      {"slo", schema::ref("slo"), own},
      {"deployment", schema::ref("deployment"), "For `rackcast run`"},
      {"cluster", schema::ref("cluster"), "For `rackcast run`, if it has a cluster of its own"},
      {"profile", schema::type("string"), own},
      {"seed", schema::ref("number"), own},
      {"deadline", &ServiceDocument::deadline, quantity<Duration>("s", 1, 1e9),
       "Makes it batch work, to be done within this time"},
      {"api_price", &ServiceDocument::api_price, unread(schema::type("object")),
       "For `rackcast size`: as in `prices`"}};
  return table;
}

void make_batch(const Value& own, Duration deadline, Value& document) {
  if (const Value* slo = own.find("slo")) slo->fail("batch work has only its `deadline`; keep one");
  Value workload = document.at("workload");
  for (const char* key : {"rate", "concurrency", "schedule", "duration", "speedup"}) {
    if (const Value* load = workload.find(key))
      load->fail("work with a `deadline` is all there at once; give `requests` instead");
  }
  if (workload.find("requests") == nullptr && workload.find("trace") == nullptr)
    workload.fail("work with a `deadline` needs `requests`: how many are to be done by then");
  document.set("workload", workload.set("arrivals", "all_at_once"));
  document.set("slo", describe(Slo{{{Metric::e2e, 100, deadline}}}));
}

std::vector<Layout> layouts_of(const Deployment& deployment) {
  std::vector<Layout> layouts;
  layouts.reserve(deployment.pools.size() + 1);
  for (const PoolSpec& pool : deployment.pools) layouts.push_back(pool.layout);
  if (deployment.encode) layouts.push_back(deployment.encode->layout);
  return layouts;
}

/// Each is simulated from node 0, so it gets the faults and failures of its nodes renumbered.
void keep_own_nodes(int first, int count, ClusterSpec& cluster) {
  const auto is_elsewhere = [&](int& node) { return (node -= first) < 0 || node >= count; };
  for (const Fault& fault : cluster.faults) {
    if (!fault.node)
      throw InputError(fault.place, "with several services, only whole nodes can be dead or slow");
  }
  std::erase_if(cluster.faults, [&](Fault& fault) { return is_elsewhere(fault.node.value()); });
  std::erase_if(cluster.failures, [&](Failure& failure) { return is_elsewhere(failure.node); });
}

/// Services share nodes, unless some of those are named for a fault. Returns the nodes taken.
int share_cluster(const std::vector<ScenarioSpec*>& sharing) {
  if (sharing.empty()) return 0;
  const ClusterSpec cluster = sharing.front()->system.cluster;
  std::vector<Layout> all;
  int nodes = 0;
  for (ScenarioSpec* scenario : sharing) {
    const std::vector<Layout> layouts = layouts_of(scenario->system.deployment);
    all.insert(all.end(), layouts.begin(), layouts.end());
    const int own = place(layouts, cluster).nodes;
    keep_own_nodes(nodes, own, scenario->system.cluster);
    nodes += own;
  }
  if (cluster.faults.empty() && cluster.failures.empty()) {
    std::ranges::stable_sort(all, std::greater(), &Layout::replica_gpus);
    return place(all, cluster).nodes;
  }
  if (nodes > cluster.nodes.value_or(nodes)) {
    throw Infeasible(
        fmt::format("on nodes of their own the services take {}, and the cluster has {}", nodes,
                    *cluster.nodes));
  }
  for (const Failure& failure : cluster.failures) {
    if (failure.node >= cluster.nodes.value_or(nodes))
      throw InputError(failure.place,
                       "there is no such node: the services take " + counted(nodes, "node"));
  }
  return nodes;
}

}  // namespace

Value service_schema() { return service_settings().schema(); }

std::vector<ServiceDocument> service_documents(const Value& document) {
  constexpr std::size_t most_services = 64;
  const Value& services = document.at("services");
  if (!services.is_map() || services.entries().empty() || services.entries().size() > most_services)
    services.fail(fmt::format("expected from 1 to {} services by name, as in {{chat: {{...}}}}",
                              most_services));
  std::vector<ServiceDocument> all;
  for (const auto& [name, own] : services.entries()) {
    ServiceDocument service = service_settings().read(own, {name, document});
    service.has_own_cluster = own.find("cluster") != nullptr;
    service.document.erase("services");
    service.document.set_place(own.place());
    for (const auto& [key, value] : own.entries()) {
      if (key != "deadline" && key != "api_price") service.document.set(key, value);
    }
    if (service.deadline) make_batch(own, *service.deadline, service.document);
    all.push_back(std::move(service));
  }
  return all;
}

std::shared_ptr<const Services> read_services(const Value& document) {
  const std::vector<ServiceDocument> documents = service_documents(document);
  Services services;
  services.scenarios.reserve(documents.size());
  std::vector<ScenarioSpec*> sharing;
  for (const ServiceDocument& service : documents) {
    services.names.push_back(service.name);
    ScenarioSpec& scenario =
        services.scenarios.emplace_back(with_profile_checked(read_scenario(service.document)));
    if (service.has_own_cluster) {
      services.nodes +=
          place(layouts_of(scenario.system.deployment), scenario.system.cluster).nodes;
    } else {
      sharing.push_back(&scenario);
    }
  }
  services.nodes += share_cluster(sharing);
  return std::make_shared<const Services>(std::move(services));
}

Value describe(const Services& services) {
  Value all;
  for (std::size_t index = 0; index < services.names.size(); ++index) {
    Value one = describe(services.scenarios[index]);
    one.erase("format");
    all.set(services.names[index], one);
  }
  return Value::map({{"format", scenario_format}, {"services", all}});
}

}  // namespace rackcast
