#include "sim/study/explain/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace rackcast {
namespace {

/// All that a result without `inputs` says of them.
Value inputs_shown_by(const Value& result) {
  Value inputs = Value::map();
  for (const Value& pool : result.at("pools").items()) {
    const std::string phase = pool.at("phase").as_text();
    for (const char* key : {"layout", "gpu", "engine", "max_batch_tokens", "max_batch_size"})
      inputs.set(phase == "both" ? key : phase + "." + key, pool.or_null(key));
  }
  return inputs;
}

std::vector<ComparedInput> compared_inputs(const Value& a, const Value& b) {
  constexpr std::string_view name = "name";
  std::vector<ComparedInput> inputs;
  std::vector<std::string> renamed;  // "model.", where its name differs.
  for (InputDifference& one : differences(a, b)) {
    if (one.key.ends_with(".name"))
      renamed.push_back(one.key.substr(0, one.key.size() - name.size()));
    inputs.push_back({std::move(one)});
  }
  for (ComparedInput& one : inputs) {
    const bool is_of_engine = one.key.find("engine.") != std::string::npos;
    one.follows = (is_of_engine && (one.before.is_null() || one.after.is_null())) ||
                  one.key.find("engine.timing.") != std::string::npos ||
                  std::ranges::any_of(renamed, [&](const std::string& part) {
                    return one.key.starts_with(part) && one.key != part + std::string(name) &&
                           one.key != "cluster.nodes";
                  });
  }
  if (std::ranges::all_of(inputs, &ComparedInput::follows)) {
    for (ComparedInput& one : inputs) one.follows = false;
  }
  return inputs;
}

/// By the method of batch means, on how the two sides' figures differ from tenth to tenth of the
/// run, each over its own mean. What they share, such as a burst in the same requests, cancels.
/// A percentile rests on the requests `beyond` it, and it takes ten of those to count as a batch.
std::optional<double> noise_between(const Value* a, const Value* b, double beyond) {
  // Student's t for 99.5% on both sides, from 5 to 10 samples.
  constexpr std::array quantiles{5.60, 4.77, 4.32, 4.03, 3.83, 3.69};
  constexpr std::size_t fewest = 5;
  // The percentiles' histograms resolve no less.
  constexpr double least_noise = 0.005;
  if (a == nullptr || b == nullptr) return std::nullopt;
  std::vector<std::pair<double, double>> pairs;
  std::array<Moments, 2> sides;
  for (std::size_t at = 0; at < std::min(a->items().size(), b->items().size()); ++at) {
    if (a->items()[at].is_null() || b->items()[at].is_null()) continue;
    pairs.emplace_back(a->items()[at].as_number(0), b->items()[at].as_number(0));
    sides[0].add(pairs.back().first);
    sides[1].add(pairs.back().second);
  }
  const std::size_t count = pairs.size();
  if (count < fewest || sides[0].sum == 0 || sides[1].sum == 0) return std::nullopt;
  Moments gaps;
  for (const auto& [first, second] : pairs)
    gaps.add(second / sides[1].mean() - first / sides[0].mean());
  const double batches = std::clamp(beyond / 10, 1.0, gaps.count);
  const double error =
      std::sqrt(std::max(0.0, gaps.variance()) * gaps.count / (gaps.count - 1) / batches);
  return std::max(least_noise,
                  std::expm1(quantiles.at(std::min(count - fewest, quantiles.size() - 1)) * error));
}

class FigureList {
 public:
  /// With `differs_by_chance`, nothing but the seed or the run's length sets the two apart.
  FigureList(const Value& a, const Value& b, bool differs_by_chance)
      : a_(a), b_(b), differs_by_chance_(differs_by_chance) {}

  void add_exact(const std::string& key, const std::string& label) {
    if (ComparedFigure* figure = add(key, label, ComparedFigure::Unit::count);
        figure != nullptr && figure->a != figure->b)
      figure->judgement = ComparedFigure::Judgement::real;
  }

  /// `sampled` is the figure of the tenths whose noise it shares, if there is one.
  void add_simulated(const std::string& key, const std::string& label, ComparedFigure::Unit unit,
                     const std::string& sampled = {}) {
    ComparedFigure* figure = add(key, label, unit);
    if (figure == nullptr || figure->a == figure->b) return;
    const std::string path = "tenths." + (sampled.empty() ? key : sampled);
    const double requests = std::min(a_.at("requests").at("completed").as_number(0),
                                     b_.at("requests").at("completed").as_number(0));
    const double tail = key.ends_with(".p99") ? 0.01 : key.ends_with(".p90") ? 0.1 : 1;
    figure->noise = noise_between(a_.find_path(path), b_.find_path(path), requests * tail);
    if (figure->noise) {
      const auto [low, high] = std::minmax(figure->a, figure->b);
      figure->judgement = high <= low * (1 + *figure->noise) ? ComparedFigure::Judgement::noise
                                                             : ComparedFigure::Judgement::real;
    }
    if (differs_by_chance_) figure->judgement = ComparedFigure::Judgement::noise;
  }

  std::vector<ComparedFigure> figures;

 private:
  ComparedFigure* add(const std::string& key, const std::string& label, ComparedFigure::Unit unit) {
    const Value* a = a_.find_path(key);
    const Value* b = b_.find_path(key);
    if (a == nullptr || b == nullptr) return nullptr;
    figures.push_back({key, label, unit, a->as_number(0), b->as_number(0)});
    if (figures.back().a == figures.back().b)
      figures.back().judgement = ComparedFigure::Judgement::same;
    return &figures.back();
  }

  const Value& a_;
  const Value& b_;
  bool differs_by_chance_;
};

std::string short_name(Metric metric) {
  constexpr std::array<const char*, metric_count> names{"TTFT", "ITL", "TPOT", "End to end"};
  return names.at(static_cast<std::size_t>(metric));
}

std::vector<ComparedFigure> compared_figures(const Value& a, const Value& b,
                                             bool differs_by_chance) {
  FigureList list(a, b, differs_by_chance);
  list.add_exact("purchase.gpus", "The count of GPUs to buy");
  const auto currency = [](const Value& result) {
    const Value* code = result.find_path("purchase.currency");
    return code != nullptr ? code->as_text() : "USD";
  };
  if (currency(a) == currency(b))
    list.add_exact("purchase.cost_per_year", "The cost a year in " + currency(a));
  list.add_exact("gpus", "The count of GPUs");
  for (const Metric metric : {Metric::ttft, Metric::tpot, Metric::itl, Metric::e2e}) {
    for (const char* statistic : {"mean", "p50", "p90", "p99"}) {
      list.add_simulated(fmt::format("{}_ms.{}", name_of(metric), statistic),
                         short_name(metric) + " " + statistic, ComparedFigure::Unit::milliseconds);
    }
  }
  const std::string tokens = "throughput.output_tokens_per_s";
  list.add_simulated(tokens, "Throughput in tokens/s", ComparedFigure::Unit::count);
  list.add_simulated(tokens + "_per_gpu", "Throughput for each GPU", ComparedFigure::Unit::count,
                     tokens);
  list.add_simulated("slo.attainment", "Requests within all limits", ComparedFigure::Unit::share);
  list.add_simulated("requests.rejected", "Rejected requests", ComparedFigure::Unit::count);
  list.add_simulated("requests.preemptions", "Preemptions", ComparedFigure::Unit::count);
  list.add_simulated("prefix_hit_share", "Prompt tokens from the cache",
                     ComparedFigure::Unit::share);
  list.add_simulated("power.joules_per_output_token", "Joules an output token",
                     ComparedFigure::Unit::count);
  std::erase_if(list.figures, [](const ComparedFigure& one) { return one.a == 0 && one.b == 0; });
  return std::move(list.figures);
}

/// Each side's parts are in milliseconds once multiplied by its scale.
ComparedParts compared_parts(std::string key, std::string label, const Value& a, const Value& b,
                             std::array<double, 2> scales = {1, 1}) {
  ComparedParts parts{std::move(key), std::move(label)};
  for (const auto& [name, first] : a.entries()) {
    const Value* other = b.find(name);
    const double second = other != nullptr ? other->as_number(0) : 0;
    if (first.as_number(0) == 0 && second == 0) continue;
    parts.names.push_back(name);
    parts.a.push_back(milliseconds(first.as_number() * scales[0]));
    parts.b.push_back(milliseconds(second * scales[1]));
  }
  return parts;
}

void add_parts(const Value& a, const Value& b, Comparison& comparison) {
  for (const Metric metric : request_metrics) {
    for (const std::string_view scope : {"mean", "slowest"}) {
      const std::string key = fmt::format("{}_ms.{}", name_of(metric), scope);
      const Value* first = a.or_null("latency_parts").find_path(key);
      const Value* second = b.or_null("latency_parts").find_path(key);
      if (first == nullptr || second == nullptr) continue;
      comparison.latency_parts.push_back(compared_parts(
          key, short_name(metric) + (scope == "mean" ? " mean" : " of the slowest 1%"), *first,
          *second));
    }
  }
  const std::vector<Value>& pools = a.at("pools").items();
  for (std::size_t at = 0; at < pools.size() && pools.size() == b.at("pools").items().size();
       ++at) {
    const Value& first = pools[at];
    const Value& second = b.at("pools").items()[at];
    if (first.find("step_ms") == nullptr || second.find("step_ms") == nullptr) continue;
    const std::string phase = first.at("phase").as_text();
    comparison.step_parts.push_back(
        compared_parts(phase, phase == "both" ? "A mean step" : "A mean " + phase + " step",
                       first.at("time_share"), second.at("time_share"),
                       {first.at("step_ms").as_number(0), second.at("step_ms").as_number(0)}));
  }
  for (auto* list : {&comparison.latency_parts, &comparison.step_parts})
    std::erase_if(*list, [](const ComparedParts& parts) { return parts.names.empty(); });
}

Comparison::Side side_of(const Value& result) {
  const Value& slo = result.at("slo");
  Comparison::Side side{.met = slo.at("met").as_bool(),
                        .has_slo = !slo.at("limits").items().empty(),
                        .saturated = result.at("saturated").as_bool()};
  if (const Value* reasons = slo.find("reasons")) {
    for (const Value& reason : reasons->items()) side.reasons.push_back(reason.as_text());
  }
  return side;
}

}  // namespace

Duration ComparedParts::change() const {
  return std::reduce(b.begin(), b.end()) - std::reduce(a.begin(), a.end());
}

std::size_t ComparedParts::leading_part() const {
  const double direction = change() < Duration() ? -1 : 1;
  std::size_t leading = 0;
  for (std::size_t part = 1; part < names.size(); ++part) {
    if ((b[part] - a[part]) * direction > (b[leading] - a[leading]) * direction) leading = part;
  }
  return leading;
}

Comparison compare_results(const Value& a, const Value& b) {
  Comparison comparison{{side_of(a), side_of(b)}};
  const bool has_inputs = a.find("inputs") != nullptr && b.find("inputs") != nullptr;
  comparison.inputs = has_inputs ? compared_inputs(a.at("inputs"), b.at("inputs"))
                                 : compared_inputs(inputs_shown_by(a), inputs_shown_by(b));
  const std::string release = a.at("rackcast").as_text();
  const bool is_one_release = release == b.at("rackcast").as_text();
  const bool differs_by_chance =
      has_inputs && is_one_release &&
      std::ranges::all_of(comparison.inputs,
                          [](const ComparedInput& one) { return one.key == "seed"; });
  comparison.figures = compared_figures(a, b, differs_by_chance);
  add_parts(a, b, comparison);
  if (!has_inputs) {
    comparison.notes.emplace_back(
        "A result from an earlier release holds only its layout, and neither the parts of its time "
        "nor its noise. Run its scenario again for those.");
  }
  if (!is_one_release) {
    comparison.notes.push_back(fmt::format(
        "A is from rackcast {} and B from {}, so some of the difference may be the simulator's.",
        release, b.at("rackcast").as_text()));
  }
  return comparison;
}

}  // namespace rackcast
