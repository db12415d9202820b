#include "sim/serving/metrics/slo.hpp"

#include <array>

#include "base/presets.hpp"
#include "base/text.hpp"

namespace rackcast {

EmbeddedFolder slo_presets();

namespace {

constexpr std::array<std::string_view, metric_count> metric_names{"ttft", "itl", "tpot", "e2e"};

std::string statistic_name(const Limit& limit) {
  return limit.percentile ? "p" + number_text(*limit.percentile) : "mean";
}

std::optional<double> read_statistic(const std::string& key, const Value& where) {
  if (key == "mean") return std::nullopt;
  if (key == "median") return 50;
  if (key == "max") return 100;
  const auto percentile = key.starts_with('p') ? parse_number(key.substr(1)) : std::nullopt;
  if (!percentile || *percentile < 0 || *percentile > 100) {
    where.fail("unknown statistic; use mean, max, or a percentile such as p50, p99 or p99.9");
  }
  return percentile;
}

Duration read_window(const Value& spec) {
  if (spec.is_text() && equal_ignoring_case(spec.as_text(), "whole")) return Slo::whole;
  const Duration window = spec.as_duration();
  if (window < seconds(1)) spec.fail("expected a time of at least 1 s, or `whole`");
  return window;
}

}  // namespace

std::string_view name_of(Metric metric) {
  return metric_names.at(static_cast<std::size_t>(metric));
}

std::string to_text(const Limit& limit) {
  return std::string(name_of(limit.metric)) + " " + statistic_name(limit);
}

std::vector<std::string_view> slo_preset_names() { return names_in(slo_presets()); }

Slo load_slo(const Value& spec) {
  if (spec.is_null()) return {};
  const Value map = resolve_preset(spec, slo_presets(), "slo");
  map.allow_keys({"ttft", "itl", "tpot", "e2e", "window", "max_rejected", "name"});
  Slo slo;
  if (const Value* window = map.find("window")) slo.window = read_window(*window);
  if (const Value* share = map.find("max_rejected")) slo.max_rejected = share->as_share(0, 1);
  for (std::size_t metric = 0; metric < metric_count; ++metric) {
    const Value* limits = map.find(metric_names.at(metric));
    if (limits == nullptr) continue;
    if (!limits->is_map())
      limits->fail("say at which percentile, as in {p99: 2 s} or {mean: 500 ms}");
    for (const auto& [key, limit] : limits->entries()) {
      slo.limits.push_back(
          {static_cast<Metric>(metric), read_statistic(key, limit), limit.as_duration()});
    }
  }
  return slo;
}

Value describe(const Slo& slo) {
  Value map = Value::map();
  for (const Limit& limit : slo.limits) {
    const Value* known = map.find(name_of(limit.metric));
    Value limits = known != nullptr ? *known : Value();
    map.set(name_of(limit.metric),
            limits.set(statistic_name(limit), number_text(in_ms(limit.limit)) + " ms"));
  }
  if (slo.window)
    map.set("window", *slo.window == Slo::whole ? "whole" : number_text(slo.window->value) + " s");
  if (slo.max_rejected) map.set("max_rejected", number_text(100 * *slo.max_rejected) + "%");
  return map;
}

}  // namespace rackcast
