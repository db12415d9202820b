#include "sim/study/size/question.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "sim/study/judge/verdict.hpp"
#include "sim/study/scenario_files.hpp"
#include "sim/study/size/caps.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_candidates = 100;
constexpr std::size_t most_choices = 16;

std::vector<int> read_choices(const Value& sizing, std::string_view key, int most) {
  const Value* given = sizing.find(key);
  std::vector<int> choices;
  if (given == nullptr) return choices;
  for (const Value& item : given->is_list() ? given->items() : std::vector{*given})
    choices.push_back(item.as_int(1, most));
  if (choices.empty() || choices.size() > most_choices)
    given->fail(fmt::format("list from 1 to {} values", most_choices));
  return choices;
}

SearchSpace read_search_space(const Value& sizing) {
  constexpr int most_degree = 1024;
  constexpr int most_batch = 10'000'000;
  SearchSpace space{read_choices(sizing, "tp", most_degree),
                    read_choices(sizing, "pp", most_degree),
                    read_choices(sizing, "cp", most_degree),
                    read_choices(sizing, "dp", most_degree),
                    read_choices(sizing, "ep", most_degree),
                    read_choices(sizing, "max_batch_tokens", most_batch),
                    read_choices(sizing, "max_batch_size", most_batch)};
  if (const std::vector<int> pools = read_choices(sizing, "pools", 2); !pools.empty()) {
    space.one_pool = std::ranges::count(pools, 1) > 0;
    space.two_pools = std::ranges::count(pools, 2) > 0;
  }
  if (const Value* gpus = sizing.find("max_replica_gpus"))
    space.replica_gpus = gpus->as_int(1, most_degree);
  if (const Value* gpus = sizing.find("max_gpus"))
    space.most_gpus = gpus->as_int(1, space.most_gpus);
  return space;
}

SizingOptions read_sizing(const Value& sizing) {
  sizing.allow_keys(sizing_keys());
  SizingOptions options{.space = read_search_space(sizing)};
  if (const Value* seeds = sizing.find("seeds")) options.policy.seeds = seeds->as_int(1, 100);
  if (const Value* most = sizing.find("max_requests"))
    options.policy.most_requests = most->as_integer(1, 1'000'000'000);
  if (const Value* growth = sizing.find("growth")) options.growth = growth->as_share(0, 1000);
  if (const Value* headroom = sizing.find("headroom")) options.headroom = headroom->as_share(0, 4);
  if (const Value* down = sizing.find("nodes_down")) options.nodes_down = down->as_int(0, 100);
  if (const Value* used = sizing.find("utilisation"))
    options.utilisation = used->as_share(0.001, 1);
  if (const Value* racks = sizing.find("whole_racks")) options.whole_racks = racks->as_bool();
  if (const Value* cap = sizing.find("power_cap"))
    options.power_cap_kw = cap->as_power().value / 1000;
  if (const Value* rack = sizing.find("rack_power"))
    options.rack_kw = rack->as_power().value / 1000;
  if (const Value* budget = sizing.find("budget")) {
    if (budget->as_text().find('/') == std::string::npos) {
      options.budget = read_dollars(*budget);
    } else {
      options.yearly_budget = read_dollars(*budget, "year");
    }
  }
  return options;
}

Candidate load_candidate(const Value& item, Value document, const Value& prices,
                         const ScenarioSpec* similar) {
  Candidate candidate;
  Value cluster = item;
  for (const char* key : {"precision", "engine", "profile", "deployment"}) {
    if (const Value* own = item.find(key)) document.set(key, *own);
    cluster.erase(key);
  }
  if (const Value* own = item.find("prices")) candidate.own_prices = *own;
  cluster.erase("prices");
  if (const Value* inner = item.find("cluster")) {
    item.allow_keys(candidate_keys());
    cluster = *inner;
  }
  candidate.scenario = read_scenario(document.set("cluster", cluster), similar);
  const System& system = candidate.scenario.system;
  for (const PoolSpec& pool : system.deployment.pools) shape_pool(system, pool);
  candidate.name = item.find("name") != nullptr ? item.at("name").as_text() : system.cluster.name;
  candidate.fixed_layout = document.find("deployment") != nullptr;
  candidate.prices = load_prices(prices, candidate.own_prices, system.cluster.gpu);
  return candidate;
}

void load_candidates(const Value& list, const Value& base, SizingQuestion& question) {
  const std::vector<Value> items = list.is_list() ? list.items() : std::vector{list};
  if (items.empty() || items.size() > most_candidates)
    list.fail(fmt::format("list from 1 to {} clusters", most_candidates));
  std::vector<Candidate>& candidates = question.candidates;
  for (const Value& item : items) {
    Candidate candidate = load_candidate(
        item, base, question.prices, candidates.empty() ? nullptr : &candidates.front().scenario);
    for (const PoolSpec& pool : candidate.scenario.system.deployment.pools) {
      if (!pool.layout.gpus.empty())
        item.at("deployment").fail("`size` counts the replicas, so they cannot be placed by hand");
      if (!pool.gpu.is_null())
        pool.gpu.fail(
            "a candidate is priced by its cluster's GPU, so its pools cannot have another");
    }
    const std::string name = candidate.name;
    for (int twin = 2; std::ranges::count(candidates, candidate.name, &Candidate::name) > 0;
         ++twin) {
      candidate.name = fmt::format("{} ({})", name, twin);
    }
    candidates.push_back(std::move(candidate));
  }
}

/// `sizing.router`, or else that of the scenario's own deployment, serves every deployment that
/// does not name one.
void choose_routers(const Value& document, const Value& sizing, SizingQuestion& question) {
  const Value* named = sizing.find("router");
  if (named == nullptr) named = document.find_path("deployment.router");
  if (named == nullptr) return;
  const RouterKind router =
      load_deployment(Value::map({{"router", *named}}), question.common().system.model).router;
  question.options.space.router = router;
  for (Candidate* candidate : question.all()) {
    ScenarioSpec& scenario = candidate->scenario;
    if (scenario.document.find_path("deployment.router") == nullptr)
      scenario.system.deployment.router = router;
  }
}

/// Every count is for the load for good, and within the limit on waiting that the judge adds.
void settle_load(ScenarioSpec& scenario, std::vector<std::string>& warnings) {
  scenario.workload = without_length(scenario.workload);
  scenario.slo = with_limit_on_waiting(scenario.slo, scenario.workload);
  Limit& last = scenario.slo.limits.back();
  if (!std::exchange(last.implied, false)) return;
  const std::string warning = fmt::format(
      "the SLO does not limit waiting, so {} within {} was added to rule out a growing queue",
      to_text(last), to_text(last.limit));
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
}

/// Refuses a margin that the load cannot be scaled by.
void check_planned_load(const Value& sizing, const SizingQuestion& question) {
  const double load = question.options.planned_load();
  const Workload& workload = question.common().workload;
  if (load == 1) return;
  if (workload.is_batch() && !workload.keeps_trace_times()) {
    sizing.fail(
        "growth and headroom scale a rate, clients or a trace, but these requests all come "
        "at once; raise workload.requests instead");
  }
  const double sessions = workload.offered_rate().value_or(0) * workload.mean_think_time().value;
  if (std::max<double>(workload.concurrency.value_or(0), sessions) * load > most_users ||
      workload.scale * load > most_trace_scale) {
    sizing.fail(
        fmt::format("growth and headroom pass the limit of {} users, or of {} copies of a trace",
                    with_commas(most_users), with_commas(most_trace_scale)));
  }
}

void settle_prices(const Value& sizing, SizingQuestion& question) {
  std::vector<Prices*> prices;
  std::vector<Accelerator> gpus;
  for (Candidate* candidate : question.all()) {
    prices.push_back(&candidate->prices);
    gpus.push_back(candidate->scenario.system.cluster.gpu);
  }
  choose_bases(prices);
  for (const Candidate* candidate : question.all()) {
    check_priced_gpus(question.prices, candidate->own_prices,
                      candidate->scenario.system.cluster.gpu, gpus);
    const ClusterSpec& cluster = candidate->scenario.system.cluster;
    const Equipment node{1, cluster.gpus_per_node, cluster.nics_per_node};
    SizingOptions options = question.options;
    // Nothing is bought of the present cluster.
    if (question.present && candidate == &*question.present) options.budget.reset();
    require_checkable_caps(candidate->name, yearly_cost({node, node}, candidate->prices),
                           candidate->prices, options, sizing.place());
  }
}

Value deployment_document(const Deployment& deployment) {
  Value map;
  for (const PoolSpec& spec : deployment.pools) {
    Value pool = describe(spec.layout);
    if (!spec.engine.is_null()) pool.set("engine", spec.engine);
    if (deployment.pools.size() > 1) {
      map.set(name_of(spec.phase), pool);
    } else {
      map = spec.phase == Phase::both ? pool : pool.set("phase", name_of(spec.phase));
    }
  }
  if (deployment.router != RouterKind::least_load) map.set("router", name_of(deployment.router));
  return map;
}

}  // namespace

std::span<const std::string_view> sizing_keys() {
  static constexpr auto keys = std::to_array<std::string_view>({"growth",
                                                                "headroom",
                                                                "nodes_down",
                                                                "utilisation",
                                                                "whole_racks",
                                                                "budget",
                                                                "power_cap",
                                                                "rack_power",
                                                                "seeds",
                                                                "max_requests",
                                                                "tp",
                                                                "pp",
                                                                "cp",
                                                                "dp",
                                                                "ep",
                                                                "pools",
                                                                "max_batch_tokens",
                                                                "max_batch_size",
                                                                "max_replica_gpus",
                                                                "max_gpus",
                                                                "router"});
  return keys;
}

std::span<const std::string_view> candidate_keys() {
  static constexpr auto keys = std::to_array<std::string_view>(
      {"name", "cluster", "precision", "engine", "profile", "deployment", "prices"});
  return keys;
}

SizingQuestion load_question(const Value& document) {
  const Value sizing = document.find("sizing") != nullptr ? document.at("sizing") : Value::map();
  SizingQuestion question{.options = read_sizing(sizing)};
  if (const Value* prices = document.find("prices")) question.prices = *prices;
  if (document.find("slo") == nullptr || load_slo(document.at("slo")).limits.empty()) {
    document.fail(
        "`size` needs an `slo`, such as {ttft: {p99: 2 s}, tpot: {p99: 50 ms}} or "
        "mlperf-llama-2-70b-server");
  }
  Value base = document;
  for (const char* key : {"sweep", "candidates", "sizing", "prices", "cluster", "deployment"})
    base.erase(key);
  if (const Value* list = document.find("candidates")) load_candidates(*list, base, question);
  if (const Value* cluster = document.find("cluster")) {
    if (const Value* deployment = document.find("deployment");
        deployment != nullptr && deployment->is_map())
      base.set("deployment", *deployment);
    Candidate present = load_candidate(*cluster, base, question.prices, nullptr);
    if (present.fixed_layout || present.scenario.system.cluster.nodes)
      question.present = std::move(present);
  }
  if (question.candidates.empty() && !question.present) {
    document.fail(
        "`size` needs `candidates`, such as [hgx-h200, hgx-b200], or a `cluster` with `nodes` to "
        "find its highest load");
  }
  choose_routers(document, sizing, question);
  question.warnings = question.common().workload.notes;
  for (Candidate* candidate : question.all()) settle_load(candidate->scenario, question.warnings);
  check_planned_load(sizing, question);
  settle_prices(sizing, question);
  return question;
}

std::vector<Candidate*> SizingQuestion::all() {
  std::vector<Candidate*> list;
  list.reserve(candidates.size() + 1);
  for (Candidate& candidate : candidates) list.push_back(&candidate);
  if (present) list.push_back(&*present);
  return list;
}

Value sized_document(const ScenarioSpec& scenario) {
  Value document = Value::map({{"format", scenario_format}});
  for (const char* key : {"name", "model", "precision", "cluster", "profile", "engine"}) {
    if (const Value* given = scenario.document.find(key)) document.set(key, *given);
  }
  Value workload = describe(scenario.workload);
  if (const Value* trace = scenario.document.find_path("workload.trace"))
    workload.set("trace", *trace);
  return without_private_parts(
      document.set("deployment", deployment_document(scenario.system.deployment))
          .set("workload", workload)
          .set("slo", describe(scenario.slo))
          .set("seed", scenario.seed));
}

}  // namespace rackcast
