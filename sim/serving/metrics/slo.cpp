#include "sim/serving/metrics/slo.hpp"

#include <algorithm>
#include <array>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace rackcast {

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

Value describe_window(Duration window) {
  return window == Slo::whole ? "whole" : number_text(window.value) + " s";
}

/// The row for a metric's limits, which are a map from statistics to times.
Setting<Slo> limits_on(Metric metric, std::string_view help) {
  const Value time = schema::ref("quantity");
  Value form = schema::type("object").set("additionalProperties", time);
  form.set_path("propertyNames.pattern", "^(mean|median|max|p[0-9.]+)$");
  for (const std::string usual : {"mean", "p50", "p90", "p99"})
    form.set_path("properties." + usual, schema::described(time, "A time, such as 50 ms"));
  return {name_of(metric), form, help, [=](const Value& limits, Slo& slo) {
            if (!limits.is_map())
              limits.fail("say at which percentile, as in {p99: 2 s} or {mean: 500 ms}");
            for (const auto& [key, limit] : limits.entries())
              slo.limits.push_back({metric, read_statistic(key, limit), limit.as_duration()});
          }};
}

const Settings<Slo>& slo_settings() {
  using namespace setting;
  const auto percent = [](double part) { return number_text(100 * part) + "%"; };
  static const Settings<Slo> table{
      limits_on(Metric::ttft, "Time to the first token"),
      limits_on(Metric::itl, "Gap between streamed chunks"),
      limits_on(Metric::tpot, "Time for each output token"),
      limits_on(Metric::e2e, "Time for the whole request"),
      {"window", &Slo::window, Type<Duration>{read_window, describe_window, text().schema},
       "The limits hold in each stretch of this length, such as 5 min; or `whole`"},
      {"max_rejected", &Slo::max_rejected, share(0, 1).written_by(percent),
       "The share of requests that may be rejected, such as 1%"},
      {"name", text().schema, "A label"}};
  return table;
}

std::shared_ptr<const LimitScope> scope_of(std::string owner, std::vector<bool> classes,
                                           const Workload& workload) {
  double covered = 0;
  double all = 0;
  for (std::size_t index = 0; index < workload.classes.size(); ++index) {
    const double requests = workload.classes[index].share * workload.classes[index].turns.mean();
    covered += classes[index] ? requests : 0;
    all += requests;
  }
  return std::make_shared<const LimitScope>(
      LimitScope{std::move(owner), std::move(classes), all > 0 ? covered / all : 1});
}

std::vector<Limit> read_class_limits(const Value& spec) {
  if (const Value* key = spec.find("itl"))
    key->fail("the classes of a batch share its steps; limit this class's tpot instead");
  for (const char* name : {"window", "max_rejected"}) {
    if (const Value* key = spec.find(name)) key->fail("holds for all classes; give it under `slo`");
  }
  std::vector<Limit> limits = load_slo(spec).limits;
  if (std::ranges::count(limits, Metric::itl, &Limit::metric) > 0)
    spec.fail("limits itl, but the classes of a batch share its steps; limit tpot instead");
  return limits;
}

}  // namespace

std::string_view name_of(Metric metric) {
  return metric_names.at(static_cast<std::size_t>(metric));
}

std::string to_text(const Limit& limit) {
  return std::string(name_of(limit.metric)) + " " + statistic_name(limit) +
         (limit.is_of_a_class() ? " of " + limit.scope->owner : "");
}

Slo load_slo(const Value& spec) {
  return spec.is_null() ? Slo() : slo_settings().read(resolve_preset(spec, slo_presets(), "slo"));
}

Slo with_class_limits(Slo slo, const Workload& workload) {
  const std::size_t count = workload.class_terms.size();
  std::array<std::vector<bool>, metric_count> others;
  others.fill(std::vector(count, true));
  for (std::size_t index = 0; index < count; ++index) {
    std::vector<bool> own(count);
    own[index] = true;
    for (Limit& limit : read_class_limits(workload.class_terms[index].slo)) {
      limit.scope = scope_of(workload.class_names[index], own, workload);
      others.at(static_cast<std::size_t>(limit.metric))[index] = false;
      slo.limits.push_back(limit);
    }
  }
  for (Limit& limit : slo.limits) {
    const std::vector<bool>& rest = others.at(static_cast<std::size_t>(limit.metric));
    if (!limit.scope && rest != std::vector(count, true))
      limit.scope = scope_of("", rest, workload);
  }
  std::erase_if(slo.limits, [](const Limit& limit) {
    return limit.scope && std::ranges::none_of(limit.scope->classes, std::identity());
  });
  return slo;
}

Value slo_schema() { return schema::preset(slo_presets(), slo_settings().schema()); }

Value describe(const Slo& slo) {
  Value map = Value::map();
  for (const Limit& limit : slo.limits) {
    if (limit.is_of_a_class()) continue;
    const Value* known = map.find(name_of(limit.metric));
    Value limits = known != nullptr ? *known : Value();
    map.set(name_of(limit.metric),
            limits.set(statistic_name(limit), number_text(in_ms(limit.limit)) + " ms"));
  }
  map.merge(slo_settings().describe(slo));
  return map;
}

}  // namespace rackcast
