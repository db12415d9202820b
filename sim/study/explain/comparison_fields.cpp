// A comparison in a few sentences, and as the document that `compare --format json` prints.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "sim/study/explain/comparison.hpp"
#include "sim/study/profile.hpp"

namespace rackcast {
namespace {

std::string verdicts_sentence(const Comparison& comparison) {
  const auto& [a, b] = comparison.sides;
  std::string text;
  if (a.has_slo && b.has_slo) {
    text = a.met == b.met ? fmt::format("Both {} the SLO. ", a.met ? "meet" : "miss")
                          : fmt::format("{} meets the SLO and {} misses it. ", a.met ? "A" : "B",
                                        a.met ? "B" : "A");
  }
  if (a.saturated || b.saturated) {
    text += fmt::format(
        "The queue grows without end in {}, so TTFT there depends on the run's length. ",
        a.saturated == b.saturated ? "both"
        : a.saturated              ? "A"
                                   : "B");
  }
  return text;
}

/// "TTFT p99 falls from 2 s to 1 s; in the slowest 1%, the queue accounts for 80% of the change."
std::string change_sentence(const Comparison& comparison, const ComparedFigure& figure) {
  const auto shown = [&](double amount) {
    if (figure.unit == ComparedFigure::Unit::milliseconds) return to_text(milliseconds(amount));
    return amount >= 100 ? with_commas(amount) : number_text(amount, 3);
  };
  std::string text =
      fmt::format("{} {} from {} to {}", figure.label, figure.b < figure.a ? "falls" : "rises",
                  shown(figure.a), shown(figure.b));
  const bool is_tail = figure.key.ends_with(".p99");
  const auto parts = std::ranges::find(
      comparison.latency_parts, replace_all(figure.key, ".p99", ".slowest"), &ComparedParts::key);
  if (parts == comparison.latency_parts.end() || parts->change().value * (figure.b - figure.a) <= 0)
    return text + ". ";
  const std::size_t leading = parts->leading_part();
  const double share = (parts->b[leading] - parts->a[leading]) / parts->change();
  const auto* const part = std::ranges::find(delay_names, parts->names[leading]);
  return fmt::format("{}; {}{} accounts for {} of the change. ", text,
                     is_tail ? "for the slowest 1% of requests, " : "over all requests, ",
                     part != delay_names.end()
                         ? words_for(static_cast<Delay>(part - delay_names.begin()))
                         : std::string_view(parts->names[leading]),
                     share >= 1 ? "all" : fmt::format("{:.0f}%", 100 * share));
}

Value compared_part_fields(const std::vector<ComparedParts>& all) {
  Value fields = Value::map();
  for (const ComparedParts& parts : all) {
    Value each = Value::map();
    for (std::size_t at = 0; at < parts.names.size(); ++at)
      each.set(parts.names[at],
               Value::map({{"a_ms", in_ms(parts.a[at])}, {"b_ms", in_ms(parts.b[at])}}));
    fields.set_path(parts.key,
                    Value::map({{"change_ms", in_ms(parts.change())},
                                {"leading_part", parts.change() == Duration()
                                                     ? Value()
                                                     : Value(parts.names[parts.leading_part()])},
                                {"parts", each}}));
  }
  return fields;
}

}  // namespace

std::string summary_of(const Comparison& comparison) {
  using enum ComparedFigure::Judgement;
  const std::vector<ComparedFigure>& figures = comparison.figures;
  const auto count = [&](ComparedFigure::Judgement judgement) {
    return std::ranges::count(figures, judgement, &ComparedFigure::judgement);
  };
  const bool is_judged =
      count(noise) > 0 ||
      std::ranges::any_of(figures, [](const ComparedFigure& one) { return one.noise.has_value(); });
  std::string changes;
  // Of each group, the first that has changed.
  for (const std::vector<std::string>& keys : std::vector<std::vector<std::string>>{
           {"purchase.cost_per_year", "purchase.gpus", "gpus"},
           {"ttft_ms.p99", "ttft_ms.mean", "ttft_ms.p90", "ttft_ms.p50"},
           {"tpot_ms.p99", "tpot_ms.mean", "tpot_ms.p90", "tpot_ms.p50"},
           {"throughput.output_tokens_per_s"}}) {
    for (const std::string& key : keys) {
      const auto figure = std::ranges::find(figures, key, &ComparedFigure::key);
      if (figure == figures.end() ||
          (figure->judgement != real && (figure->judgement != unjudged || is_judged)))
        continue;
      changes += change_sentence(comparison, *figure);
      break;
    }
  }
  if (const auto other = std::ranges::find(figures, real, &ComparedFigure::judgement);
      changes.empty() && other != figures.end())
    changes = change_sentence(comparison, *other);
  if (count(same) == std::ssize(figures)) {
    changes = "Every figure is the same, so no difference is beyond the noise.";
  } else if (changes.empty() && is_judged) {
    changes = count(unjudged) == 0 ? "Every difference is within the noise."
                                   : "TTFT, TPOT and throughput differ only within the noise.";
  } else if (!is_judged) {
    changes += "How much of this is noise is not known.";
  }
  return std::string(trim(verdicts_sentence(comparison) + changes));
}

Value describe(const Comparison& comparison) {
  const auto side_fields = [](const Comparison::Side& side) {
    return Value::map({{"name", side.name},
                       {"saved", side.is_saved},
                       {"met", side.met},
                       {"reasons", Value::list_of(side.reasons)}});
  };
  const auto input_fields = [](const ComparedInput& one) {
    return Value::map(
        {{"key", one.key}, {"a", one.before}, {"b", one.after}, {"follows", one.follows}});
  };
  const auto figure_fields = [](const ComparedFigure& one) {
    constexpr std::array judgements{"same", "noise", "real", "unjudged"};
    return Value::map({{"figure", one.key},
                       {"a", one.a},
                       {"b", one.b},
                       {"change", one.change() ? Value(to_digits(*one.change(), 6)) : Value()},
                       {"noise", one.noise},
                       {"judgement", judgements.at(static_cast<std::size_t>(one.judgement))}});
  };
  return Value::map({{"format", comparison_format},
                     {"rackcast", rackcast_version()},
                     {"summary", comparison.summary},
                     {"a", side_fields(comparison.sides[0])},
                     {"b", side_fields(comparison.sides[1])},
                     {"same_requests", comparison.has_same_requests},
                     {"inputs", Value::list_of(comparison.inputs, input_fields)},
                     {"figures", Value::list_of(comparison.figures, figure_fields)},
                     {"latency_parts", compared_part_fields(comparison.latency_parts)},
                     {"step_parts", compared_part_fields(comparison.step_parts)},
                     {"notes", Value::list_of(comparison.notes)}});
}

}  // namespace rackcast
