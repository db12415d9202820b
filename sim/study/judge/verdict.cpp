#include "sim/study/judge/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace rackcast {
namespace {

std::string three_digits(double number) {
  return number >= 1000 ? with_commas(std::round(number)) : number_text(number, 3);
}

}  // namespace

double LimitCheck::ratio() const {
  return observed && *observed > Duration() ? *observed / limit.limit : 0;
}

double Verdict::rejected_share() const {
  const std::int64_t rejected = rejections[0] + rejections[1] + rejections[2];
  return rejected > 0 ? static_cast<double>(rejected) / static_cast<double>(requests) : 0;
}

bool Verdict::met() const {
  return may_serve && !saturated && !rejects_too_many() &&
         std::ranges::all_of(limits, &LimitCheck::met);
}

const LimitCheck& Verdict::tightest() const {
  return *std::ranges::max_element(limits, {}, &LimitCheck::ratio);
}

const LimitCheck* Verdict::tightest_in_a_window() const {
  const auto found = std::ranges::max_element(
      limits, {}, [](const LimitCheck& check) { return check.window ? check.window->ratio : -1; });
  return found != limits.end() && found->window ? &*found : nullptr;
}

Slo with_limit_on_waiting(Slo slo, const Workload& workload) {
  constexpr double least_wait_s = 5;
  constexpr double prompt_tokens_per_s = 2000;
  if (slo.limits.empty() || workload.is_batch() ||
      std::ranges::any_of(slo.limits, includes_waiting, &Limit::metric))
    return slo;
  const double wait_s =
      least_wait_s + std::floor(workload.mean_input_tokens() / prompt_tokens_per_s);
  slo.limits.push_back({Metric::ttft, 50, seconds(wait_s), true});
  return slo;
}

Verdict check_tally(const Tally& tally, const ServiceLevel& level) {
  const Slo& slo = level.slo;
  Verdict verdict{.requests = tally.requests(),
                  .rejections = tally.rejections,
                  .rejections_allowed = slo.rejections_allowed()};
  for (std::size_t index = 0; index < slo.limits.size(); ++index) {
    LimitCheck& check = verdict.limits.emplace_back(LimitCheck{slo.limits[index]});
    const Limit& limit = check.limit;
    const std::optional<double> whole = tally.statistic(limit, !slo.max_rejected);
    if (!whole) continue;
    check.observed = seconds(*whole);
    check.window = level.windows.worst(tally.slots, slo, index);
    if (check.window) check.observed = std::max(*check.observed, limit.limit * check.window->ratio);
  }
  return verdict;
}

std::vector<LimitCheck> check_class(const Tally& tally, const Slo& slo, std::size_t request_class) {
  const auto alone =
      std::make_shared<LimitScope>(LimitScope{.classes = std::vector(tally.classes.size(), false)});
  alone->classes[request_class] = true;
  std::vector<LimitCheck> checks;
  for (const Limit& limit : slo.limits) {
    if (limit.implied || limit.metric == Metric::itl || !limit.covers(request_class)) continue;
    const auto found = tally.statistic({limit.metric, limit.percentile, limit.limit, false, alone},
                                       !slo.max_rejected);
    checks.push_back({limit, found ? std::optional(seconds(*found)) : std::nullopt});
  }
  return checks;
}

void declare_saturated(Verdict& verdict, double offered_rate) {
  verdict.saturated = true;
  verdict.offered_rate = offered_rate;
  for (LimitCheck& check : verdict.limits) {
    if (includes_waiting(check.limit.metric) && check.met()) check.observed = seconds(HUGE_VAL);
  }
}

std::string rejection_cause(Rejection reason, const Plan& plan) {
  if (reason == Rejection::context) {
    const bool is_engines = std::ranges::any_of(
        plan.pools, [&](const Pool& pool) { return pool.engine.max_context == plan.max_context; });
    return fmt::format(
        "input plus output is longer than the {0}'s context of {1} tokens ({0}.max_context)",
        is_engines ? "engine" : "model", with_commas(static_cast<double>(plan.max_context)));
  }
  if (reason == Rejection::token_budget)
    return "the prompt is longer than engine.max_batch_tokens and engine.chunked_prefill is off";
  return fmt::format(
      "too long for the KV cache of {} tokens",
      with_commas(static_cast<double>(plan.tightest_pool().memory.kv_capacity_tokens)));
}

std::string rejection_text(const Verdict& verdict, const Plan& plan) {
  const auto commonest = std::ranges::max_element(verdict.rejections) - verdict.rejections.begin();
  return fmt::format("{}% of requests are rejected: {}",
                     number_text(100 * verdict.rejected_share(), 3),
                     rejection_cause(static_cast<Rejection>(commonest), plan));
}

std::string to_text(const LimitCheck& check) {
  const Limit& limit = check.limit;
  const bool finite = std::isfinite(check.observed->value);
  std::string text =
      fmt::format("{} is {} against {}", to_text(limit),
                  finite ? to_text(*check.observed) : "unbounded", to_text(limit.limit));
  if (limit.implied) text += ", the limit on waiting that an SLO without one is given";
  if (check.window && check.window->ratio > 1) {
    text += fmt::format(" in the window from {} s", three_digits(check.window->start.value));
    if (limit.percentile)
      text += fmt::format(", where {:.3g}% are late", 100 * check.window->late_share);
  }
  return text;
}

std::vector<std::string> reasons_of(const Verdict& verdict, const Plan& plan) {
  std::vector<std::string> reasons;
  if (!verdict.may_serve) {
    reasons = plan.launch_faults;
    reasons.front().insert(0, "it would not start: ");
  }
  if (verdict.saturated) {
    reasons.push_back(fmt::format("the queue grows without end: {} requests a second arrive",
                                  three_digits(*verdict.offered_rate)));
    if (verdict.sustained_rate)
      reasons.back() +=
          fmt::format(", and about {} can be sustained", three_digits(*verdict.sustained_rate));
  }
  if (verdict.rejects_too_many()) {
    reasons.push_back(fmt::format("{}; slo.max_rejected allows {}%", rejection_text(verdict, plan),
                                  number_text(100 * verdict.rejections_allowed)));
  }
  const bool explained = verdict.saturated || verdict.rejects_too_many();
  for (const LimitCheck& check : verdict.limits) {
    if (check.met()) continue;
    if (std::isfinite(check.observed->value)) {
      reasons.push_back(to_text(check));
    } else if (!explained) {
      reasons.push_back(to_text(check) + ", as " + rejection_text(verdict, plan));
    }
  }
  return reasons;
}

}  // namespace rackcast
