// A candidate's answer where GPUs are owned, load grows by the year, peaks are hired or several
// services share a purchase.
#pragma once

#include "sim/plan/launch/launch.hpp"
#include "sim/study/size/money/cash_flow.hpp"
#include "sim/study/size/question.hpp"

namespace rackcast {

/// Replicas to which a service's router sends a fixed share of its users.
struct ReplicaGroup {
  /// Whose GPUs they are. Owned ones of the candidate's own kind count as added.
  enum class Kind : std::uint8_t { added, owned, mixed };
  Kind kind = Kind::added;
  double share = 1;
  ScenarioSpec scenario;  ///< With that share of the load, and the replicas that passed.
  Deployment spared;
  int owned_gpus = 0;  ///< Both with the spares.
  int added_gpus = 0;
  int nodes_down = 0;            ///< That the spares are for.
  std::optional<Launch> launch;  ///< In the busiest year.
};

std::string_view name_of(ReplicaGroup::Kind kind);

struct TokenRates {
  double input = 0;
  double output = 0;
};

struct ServiceYear {
  std::string name;
  std::optional<Duration> deadline;
  std::vector<ReplicaGroup> groups;
  Shifts gpus_by_time;  ///< Empty where nothing depends on the time of day.
  TokenRates tokens;    ///< A second, on average over the year.
  std::optional<double> api_per_year;

  int gpus() const;  ///< At its peak.
};

struct FleetYear {
  double growth = 0;
  std::vector<ServiceYear> services;
  Order order;  ///< All that has been added by then.
  /// With `sizing.burst`: the GPUs that are paid for by the hour, and the order without any.
  Shifts hired;
  std::optional<Order> owning_all;

  double hired_gpu_hours() const;
  TokenRates tokens() const;
  /// Nothing unless every service has such a price.
  std::optional<double> api_per_year() const;
};

struct Fleet {
  std::vector<FleetYear> years;  ///< One, unless it is a plan.
  std::optional<CashFlow> cash;  ///< Of a plan whose prices are known.
  std::vector<std::string> notes;

  /// The year of the highest load; of equals, the last.
  const FleetYear& busiest() const;
};

/// A yearly cost and the present cluster's running, over the year's output tokens.
std::optional<double> per_million_output(const FleetYear& year, const std::optional<double>& cost);

/// A scenario that `run` takes: one group's, or `services` with an entry for each.
Value scenario_of(std::span<const ServiceYear> services);

}  // namespace rackcast
