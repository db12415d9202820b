#include "sim/study/size/fleet/fleet.hpp"

#include <fmt/core.h>

#include <array>
#include <ranges>

namespace rackcast {

std::string_view name_of(ReplicaGroup::Kind kind) {
  constexpr std::array<std::string_view, 3> names{"added", "owned", "mixed"};
  return names.at(static_cast<std::size_t>(kind));
}

int ServiceYear::gpus() const {
  int total = 0;
  for (const ReplicaGroup& group : groups) total += group.owned_gpus + group.added_gpus;
  return total;
}

double FleetYear::hired_gpu_hours() const {
  if (hired.empty()) return 0;
  const Duration day = period_of(hired);
  return count_seconds(hired, {}, day) / day.value * hours_per_year;
}

TokenRates FleetYear::tokens() const {
  TokenRates total;
  for (const ServiceYear& service : services)
    total = {total.input + service.tokens.input, total.output + service.tokens.output};
  return total;
}

std::optional<double> FleetYear::api_per_year() const {
  double total = 0;
  for (const ServiceYear& service : services) {
    if (!service.api_per_year) return std::nullopt;
    total += *service.api_per_year;
  }
  return total;
}

const FleetYear& Fleet::busiest() const {
  return *std::ranges::max_element(years | std::views::reverse, {}, &FleetYear::growth);
}

std::optional<double> per_million_output(const FleetYear& year, const std::optional<double>& cost) {
  const std::optional<double>& present = year.order.present_per_year;
  const double millions = year.tokens().output * hours_per_year * 3600 / 1e6;
  return cost && present && millions > 0 ? std::optional((*cost + *present) / millions)
                                         : std::nullopt;
}

Value scenario_of(std::span<const ServiceYear> services) {
  Value all;
  for (const ServiceYear& service : services) {
    for (const ReplicaGroup& group : service.groups) {
      Value document = sized_document(group.scenario);
      if (services.size() == 1 && service.groups.size() == 1) return document;
      for (const char* key : {"format", "name"}) document.erase(key);
      all.set(service.name.empty() ? std::string(name_of(group.kind))
              : service.groups.size() == 1
                  ? service.name
                  : fmt::format("{} ({})", service.name, name_of(group.kind)),
              document);
    }
  }
  return Value::map({{"format", scenario_format}, {"services", all}});
}

}  // namespace rackcast
