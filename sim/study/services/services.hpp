// A scenario's `services`: several models or loads, each with GPUs of its own.
#pragma once

#include "sim/study/run_result.hpp"

namespace rackcast {

struct ServiceDocument {
  std::string name;
  /// A scenario: the service's keys over those at the top. Batch work has its requests all at once,
  /// and its deadline as its SLO.
  Value document;
  std::optional<Duration> deadline;
  Value api_price;
  bool has_own_cluster = false;
};

std::vector<ServiceDocument> service_documents(const Value& document);
Value service_schema();

struct Services {
  std::vector<std::string> names;
  std::vector<ScenarioSpec> scenarios;
  int nodes = 0;  ///< That all of them take.
};

/// Those that share the scenario's cluster lie on it in their order. Throws Infeasible.
std::shared_ptr<const Services> read_services(const Value& document);
Value describe(const Services& services);

struct ServicesRun {
  std::shared_ptr<const Services> services;
  std::vector<RunResult> runs;

  bool met() const;
  int gpus() const;
  /// Each starts with its service's name.
  std::vector<std::string> reasons() const;
  std::vector<std::string> warnings() const;
  std::optional<Power> gpu_draw() const;
};

ServicesRun run(std::shared_ptr<const Services> services, const Inquiry& inquiry = {});
/// The fields of `run --format json`.
Value describe(const ServicesRun& result);

}  // namespace rackcast
