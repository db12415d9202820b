#include "sim/study/size/question.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "sim/study/judge/verdict.hpp"
#include "sim/study/scenario_files.hpp"
#include "sim/study/size/cache_choice.hpp"
#include "sim/study/size/caps.hpp"

namespace rackcast {
namespace {

/// The values to try: one, or a list.
setting::Type<std::vector<int>> choices_up_to(int most) {
  static constexpr std::size_t most_choices = 16;
  auto type = setting::one_or_list(setting::whole(1, most));
  type.read = [read = type.read](const Value& given) {
    std::vector<int> choices = read(given);
    if (choices.empty() || choices.size() > most_choices)
      given.fail(fmt::format("list from 1 to {} values", most_choices));
    return choices;
  };
  return type;
}

setting::Type<std::vector<Bytes>> tier_sizes_type() {
  return setting::one_or_list(setting::quantity<Bytes>("GB", 0, 1e18));
}

void read_tier_sizes(const Value& map, SearchSpace& space) {
  constexpr std::size_t most_sizes = 16;
  for (const auto& [name, list] : map.entries()) {
    const std::vector<Bytes>& sizes = space.tier_sizes[name] = tier_sizes_type().read(list);
    if (sizes.empty() || sizes.size() > most_sizes)
      list.fail(fmt::format("list from 1 to {} sizes", most_sizes));
  }
}

Settings<SearchSpace> search_space_settings() {
  using namespace setting;
  const auto degrees = choices_up_to(1024);
  const auto batches = choices_up_to(10'000'000);
  return {{"tp", &SearchSpace::tp, degrees, "The degrees to try"},
          {"pp", &SearchSpace::pp, degrees, "The degrees to try"},
          {"cp", &SearchSpace::cp, degrees, "The degrees to try"},
          {"dp", &SearchSpace::dp, degrees, "The degrees to try"},
          {"ep", &SearchSpace::ep, degrees, "The degrees to try"},
          {"dcp", &SearchSpace::dcp, degrees, "The degrees to try"},
          {"pools", &SearchSpace::pools, choices_up_to(2), "1 for one pool, 2 for disaggregated"},
          {"max_batch_tokens", &SearchSpace::max_batch_tokens, batches, "The token budgets to try"},
          {"max_batch_size", &SearchSpace::max_batch_size, batches, "The batch limits to try"},
          {"max_replica_gpus", &SearchSpace::replica_gpus, whole(1, 1024),
           "The largest replica to try"},
          {"max_gpus", &SearchSpace::most_gpus, whole(1, 100'000), "The largest deployment to try"},
          {"router", &SearchSpace::routers, one_or_list(router_type()), "The routers to try"},
          {"kv_tiers", schema::type("object").set("additionalProperties", tier_sizes_type().schema),
           "The sizes to try, by a tier's name", read_tier_sizes}};
}

void read_budget(const Value& budget, SizingOptions& options) {
  const bool yearly = budget.as_text().find('/') != std::string::npos;
  (yearly ? options.yearly_budget : options.budget) =
      setting::dollars(yearly ? "year" : "").read(budget);
}

Settings<SizingOptions> sizing_settings() {
  using namespace setting;
  const Settings<SizingOptions> margins_and_caps{
      {"growth", &SizingOptions::growth, share(0, 1000), "Added to the load, such as 50%"},
      {"headroom", &SizingOptions::headroom, share(0, 4), "Spare capacity, such as 10%"},
      {"nodes_down", &SizingOptions::nodes_down, whole(0, 100),
       "Nodes that may fail with the SLO still met"},
      {"utilisation", &SizingOptions::utilisation, share(0.001, 1),
       "Mean load over the load sized for"},
      {"whole_racks", &SizingOptions::whole_racks, flag(), "Round up to whole racks"},
      {"budget", dollars().schema, "Such as 2M USD, or 500k USD/year", read_budget},
      {"power_cap", &SizingOptions::power_cap_kw, kilowatts(), "Such as 120 kW"},
      {"rack_power", &SizingOptions::rack_kw, kilowatts(), "What one rack may draw"}};
  const Settings<TrialPolicy> trials{
      {"seeds", &TrialPolicy::seeds, whole(1, 100), "Seeds on which an answer must hold"},
      {"max_requests", &TrialPolicy::most_requests, whole64(1, 1'000'000'000),
       "Bound on one simulation of the search"}};
  return margins_and_caps + trials.inside(&SizingOptions::policy) +
         search_space_settings().inside(&SizingOptions::space);
}

/// `load_candidate` lays these over the scenario.
Settings<Candidate> candidate_settings() {
  constexpr std::string_view own = "For this candidate alone";
  return {{"name", schema::type("string"), "Shown in results"},
          {"cluster", schema::ref("cluster"), "What to buy"},
          {"precision", schema::ref("precision"), own},
          {"engine", schema::ref("engine"), own},
          {"profile", schema::type("string"), own},
          {"deployment", schema::ref("deployment"), own},
          {"prices", schema::ref("prices"), own}};
}

Candidate load_candidate(const Value& item, Value document, const Value& prices,
                         const ScenarioSpec* similar) {
  Candidate candidate;
  Value cluster = item;
  for (const char* key : {"precision", "engine", "profile", "deployment"}) {
    if (const Value* own = item.find(key)) document.set(key, *own);
    cluster.erase(key);
  }
  candidate.own_prices = item.or_null("prices");
  cluster.erase("prices");
  if (const Value* inner = item.find("cluster")) {
    item.allow_keys(candidate_settings().keys());
    cluster = *inner;
  }
  if (const Value* encode = document.find_path("deployment.encode")) {
    encode->fail(
        "`size` runs the vision tower on the GPUs that compute prompts; remove this, or compare "
        "encode pools with `sweep`");
  }
  candidate.scenario = read_scenario(document.set("cluster", cluster), similar);
  if (item.find("profile") != nullptr) with_profile_checked(candidate.scenario);
  const System& system = candidate.scenario.system;
  // Shaping each pool checks its engine's settings before the search starts.
  for (const PoolSpec& pool : system.deployment.pools) shape_pool(system, pool);
  candidate.engine = shape_pool(system, system.deployment.pools.front()).engine.name;
  candidate.name = item.find("name") != nullptr ? item.at("name").as_text() : system.cluster.name;
  candidate.fixed_layout = document.find("deployment") != nullptr;
  candidate.prices = load_prices(prices, candidate.own_prices, system.cluster.gpu);
  return candidate;
}

void load_candidates(const Value& list, const Value& base, const Value& prices,
                     std::vector<Candidate>& candidates) {
  constexpr std::size_t most_candidates = 100;
  const std::vector<Value> items = list.is_list() ? list.items() : std::vector{list};
  if (items.empty() || items.size() > most_candidates)
    list.fail(fmt::format("list from 1 to {} clusters", most_candidates));
  for (const Value& item : items) {
    Candidate candidate = load_candidate(
        item, base, prices, candidates.empty() ? nullptr : &candidates.front().scenario);
    for (const PoolSpec& pool : candidate.scenario.system.deployment.pools) {
      if (!pool.layout.gpus.empty())
        item.at("deployment").fail("`size` counts the replicas, so they cannot be placed by hand");
      if (!pool.gpu.is_null())
        pool.gpu.fail(
            "a candidate is priced by its cluster's GPU, so its pools cannot have another");
    }
    const std::string name = candidate.name;
    for (int copy = 2; std::ranges::count(candidates, candidate.name, &Candidate::name) > 0; ++copy)
      candidate.name = fmt::format("{} ({})", name, copy);
    candidates.push_back(std::move(candidate));
  }
}

/// `sizing.router`, or else that of the scenario's own deployment, serves every deployment that
/// does not name one. With neither, a router that follows the caches is tried where prompts share
/// prefixes, except for the deployment that is there already.
void choose_routers(const Value& document, SizingQuestion& question) {
  std::vector<RouterKind> named = question.options.space.routers;
  if (const Value* own = document.find_path("deployment.router"); own != nullptr && named.empty())
    named = {router_type().read(*own)};
  for (Candidate* candidate : question.all()) {
    ScenarioSpec& scenario = candidate->scenario;
    RouterKind& router = scenario.system.deployment.router;
    const bool exists =
        question.present && candidate == &*question.present && candidate->fixed_layout;
    if (scenario.document.find_path("deployment.router") != nullptr) {
      candidate->routers = {router};
    } else if (!named.empty()) {
      candidate->routers = named;
    } else if (scenario.workload.shares_prefixes() && !exists) {
      candidate->routers = {RouterKind::cache_affinity, RouterKind::least_load};
    } else {
      candidate->routers = {RouterKind::least_load};
    }
    router = candidate->routers.front();
  }
}

/// Every count is for the load for good, and within the limit on waiting that the judge adds.
void settle_load(ScenarioSpec& scenario, Warnings& warnings) {
  scenario.workload = without_length(scenario.workload);
  scenario.slo = with_limit_on_waiting(scenario.slo, scenario.workload);
  Limit& last = scenario.slo.limits.back();
  if (!std::exchange(last.implied, false)) return;
  warnings.add(Warning::Kind::input, "the SLO does not limit waiting, so " + to_text(last) +
                                         " within " + to_text(last.limit) +
                                         " was added to rule out a growing queue");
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

/// Where no `basis` is stated the user's quotes choose: all are rented if only rents are quoted,
/// and otherwise each one whose only quote is a rent.
void settle_prices(const Value& shared, SizingQuestion& question) {
  std::vector<Accelerator> gpus;
  bool any_rent = false;
  bool any_owning = false;
  for (const Candidate* candidate : question.all()) {
    gpus.push_back(candidate->cluster().gpu);
    any_rent |= candidate->prices.quotes_rent();
    any_owning |= candidate->prices.quotes_owning();
  }
  for (Candidate* candidate : question.all()) {
    Prices& prices = candidate->prices;
    if (!prices.users_keys.contains("basis")) {
      prices.rented = !prices.quotes_owning() &&
                      (prices.rented || prices.quotes_rent() || (any_rent && !any_owning));
    }
    const ClusterSpec& cluster = candidate->cluster();
    check_priced_gpus(shared, candidate->own_prices, cluster.gpu, gpus);
    const Equipment node{1, cluster.gpus_per_node, cluster.nics_per_node};
    const bool is_present = question.present && candidate == &*question.present;
    require_checkable_caps(*candidate, yearly_cost({node, node}, prices),
                           is_present ? question.options.for_present() : question.options);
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

Value sizing_schema() { return sizing_settings().schema(); }

Value candidate_schema() {
  const Value required = Value::list({"cluster"});
  return schema::any_of(
      {schema::described(schema::type("string"), "A cluster's preset or file"),
       candidate_settings().schema().set("required", required),
       schema::described(schema::type("object").set("not", Value::map({{"required", required}})),
                         "A cluster's own keys, with any of the above beside them")});
}

SizingQuestion load_question(const Value& document) {
  const Value sizing = document.find("sizing") != nullptr ? document.at("sizing") : Value::map();
  SizingQuestion question{.options = sizing_settings().read(sizing, {.place = sizing.place()})};
  const Value& prices = document.or_null("prices");
  if (document.find("slo") == nullptr || load_slo(document.at("slo")).limits.empty()) {
    document.fail(
        "`size` needs an `slo`, such as {ttft: {p99: 2 s}, tpot: {p99: 50 ms}} or "
        "mlperf-llama-2-70b-server");
  }
  Value base = document;
  for (const char* key : {"sweep", "candidates", "sizing", "prices", "cluster", "deployment"})
    base.erase(key);
  if (const Value* list = document.find("candidates"))
    load_candidates(*list, base, prices, question.candidates);
  if (const Value* cluster = document.find("cluster")) {
    if (document.or_null("deployment").is_map()) base.set("deployment", document.at("deployment"));
    Candidate present = load_candidate(*cluster, base, prices, nullptr);
    if (present.fixed_layout || present.scenario.system.cluster.nodes)
      question.present = std::move(present);
  }
  if (question.candidates.empty() && !question.present) {
    document.fail(
        "`size` needs `candidates`, such as [hgx-h200, hgx-b200], or a `cluster` with `nodes` to "
        "find its highest load");
  }
  const auto takes_profile = [](const Candidate* candidate) {
    return profile_misfit(candidate->scenario.system).empty();
  };
  if (std::ranges::none_of(question.all(), takes_profile))
    with_profile_checked(question.all().front()->scenario);
  choose_routers(document, question);
  question.warnings.add_notes(question.common().workload.notes);
  for (Candidate* candidate : question.all()) settle_load(candidate->scenario, question.warnings);
  check_planned_load(sizing, question);
  settle_prices(prices, question);
  for (const Candidate& candidate : question.candidates)
    check_tier_sizes(candidate, question.options);
  return question;
}

std::string Candidate::precision_text() const {
  const Precisions& precisions = scenario.system.precisions;
  return fmt::format("{} weights, {} KV", name_of(precisions.weights), name_of(precisions.kv));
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
  if (!profile_misfit(scenario.system).empty()) document.erase("profile");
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
