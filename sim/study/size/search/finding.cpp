#include "sim/study/size/search/finding.hpp"

#include <cmath>

#include "base/math/random.hpp"
#include "base/ranks.hpp"
#include "sim/study/judge/steadiness.hpp"

namespace rackcast {
namespace {

/// A prefill pool spaces out the requests that it hands over, so a decode pool may miss alone and
/// pass behind one. That lowered TPOT p90 by 12% on one replica near its capacity and by 5% on two.
/// From three on, the router has already spaced them.
bool may_pass_behind_prefill(const Verdict& verdict, const Plan& plan) {
  constexpr double most_gain = 1.15;
  const Pool& pool = plan.pools.front();
  return pool.phase == Phase::decode && pool.replicas.size() <= 2 && !verdict.saturated &&
         !verdict.rejects_too_many() && verdict.tightest().ratio() < most_gain;
}

/// Names the limit that is missed by the largest finite factor.
void find_limit(const Verdict& verdict, Finding& finding) {
  const LimitCheck& tightest = verdict.tightest();
  finding.allowed = tightest.limit.limit;
  if (verdict.rejects_too_many() || (!verdict.saturated && std::isinf(tightest.ratio()))) return;
  finding.limit = "capacity";
  for (const LimitCheck& missed : verdict.limits) {
    if (missed.met() || std::isinf(missed.ratio()) ||
        (finding.observed && missed.ratio() < *finding.observed / *finding.allowed))
      continue;
    finding.limit = to_text(missed.limit);
    finding.allowed = missed.limit.limit;
    finding.observed = missed.observed;
  }
}

/// The same list serves for writing and for reading.
void for_each_member(Finding& finding, const auto& visit) {
  auto& [met, fails_at_any_count, holds_up_to, cut_short, is_rough, extent, simulations, requests,
         attainment, pool, reason, limit, allowed, observed] = finding;
  [&](auto&... members) { (visit(members), ...); }(
      met, fails_at_any_count, holds_up_to, cut_short, is_rough, extent, simulations, requests,
      attainment, pool, reason, limit, allowed, observed);
}

}  // namespace

std::string_view name_of(Extent extent) {
  constexpr std::array<std::string_view, 4> names{"whole", "peak", "cell", "pool"};
  return names.at(static_cast<std::size_t>(extent));
}

bool plainly_rejects_too_many(const Verdict& verdict, const Workload& workload) {
  return verdict.rejects_too_many() && rejections_are_clear(verdict, workload);
}

Finding finding_of(const JudgedRun& run, const Workload& workload, const Plan& plan) {
  const Verdict& verdict = run.verdict;
  const Metrics& metrics = run.outcome.metrics;
  Finding finding{.met = verdict.met(),
                  .holds_up_to = verdict.holds_up_to,
                  .cut_short = verdict.cut_short,
                  .is_rough = verdict.is_rough,
                  .simulations = 1,
                  .requests = metrics.requests.arrived,
                  .attainment = metrics.measured.attainment()};
  if (finding.met) return finding;
  finding.reason = reasons_of(verdict, plan).front();
  // Requests that a replica refuses are refused by every other too. But refused turns come back
  // sooner than those that queue, so sessions show their true share only when idle.
  finding.fails_at_any_count =
      workload.mean_turns() == 1 && plainly_rejects_too_many(verdict, workload);
  if (may_pass_behind_prefill(verdict, plan)) finding.holds_up_to = Effort::glance;
  find_limit(verdict, finding);
  return finding;
}

Finding Ledger::find_or(const std::string& trial, const std::function<Finding()>& simulate) {
  std::uint64_t key = 0;
  hash_text(trial, key);
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = findings_.find(key); known != findings_.end()) return known->second;
  }
  Finding finding = simulate();
  const std::lock_guard lock(mutex_);
  return findings_[key] = std::move(finding);
}

std::string Ledger::packed() const {
  const std::lock_guard lock(mutex_);
  Packer packer;
  for (auto [key, finding] : findings_) {
    packer.put(key);
    for_each_member(finding, [&](const auto& member) { packer.put(member); });
  }
  return packer.bytes;
}

void Ledger::add_packed(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  for (Unpacker unpacker{bytes}; !unpacker.bytes.empty();) {
    std::uint64_t key = 0;
    unpacker.get(key);
    for_each_member(findings_[key], [&](auto& member) { unpacker.get(member); });
  }
}

}  // namespace rackcast
