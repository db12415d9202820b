#include "sim/study/measure/results/clients.hpp"

#include <cmath>

#include "base/text.hpp"

namespace rackcast {

std::optional<double> reported_number(const Value& map, std::string_view path) {
  const Value* value = map.find_path(path);
  if (value == nullptr || (value->is_text() && lower_case(value->as_text()).starts_with("inf")))
    return std::nullopt;
  return value->as_number(0, most_reported);
}

std::string reported_text(const Value& map, std::string_view path) {
  const Value* value = map.find_path(path);
  return value != nullptr ? std::string(trim(value->as_text())) : std::string();
}

void read_reported_times(const Value& summary, const SummaryKeys& keys, const std::string& metric,
                         double unit_ms, Value& measured) {
  for (const auto& [ending, statistic] :
       {std::pair{"_ms", keys.mean}, {"_p50_ms", keys.median}, {"_p99_ms", keys.p99}}) {
    if (const auto time = reported_number(summary, statistic))
      measured.set(metric + ending, *time * unit_ms);
  }
}

ReportedLengths read_reported_lengths(const Value& summary, const SummaryKeys& keys) {
  constexpr double deviations_over_80_percent = 2.563;  // Of a normal distribution.
  ReportedLengths lengths{.mean = summary.at(keys.mean).as_number(0, most_reported)};
  const auto least = reported_number(summary, "min");
  const auto most = reported_number(summary, "max");
  if (!least || !most) return lengths;
  const double middle = reported_number(summary, "p90").value_or(*most) -
                        reported_number(summary, "p10").value_or(*least);
  lengths.spread = {
      *least, *most,
      reported_number(summary, keys.deviation).value_or(middle / deviations_over_80_percent)};
  return lengths;
}

}  // namespace rackcast
