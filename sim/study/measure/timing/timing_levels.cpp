#include "sim/study/measure/timing/timing_levels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/document.hpp"
#include "base/text.hpp"
#include "sim/plan/engines/rules.hpp"

namespace rackcast {
namespace {

/// A group of releases holds so many measured ones in a row, so that neighbours share factors.
constexpr int releases_in_group = 3;

const Value& prior_spreads() {
  static const Value file =
      parse_yaml(*find_embedded(engine_profiles(), "spreads"), "the spreads of the priors");
  return file;
}

}  // namespace

void TimingLevels::add_group(const Condition& condition, std::string_view level) {
  const Value& shares = prior_spreads().at("levels").at(level);
  Group group{condition, unknowns_.size()};
  const auto fields = engine_timing_fields();
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const Value* share = shares.find(fields[field].name);
    const double spread = (share != nullptr ? *share : shares.at("others")).as_number() *
                          prior_spreads().at("fields").at(fields[field].name).as_number();
    if (spread > 0) unknowns_.push_back({field, spread});
  }
  group.end = unknowns_.size();
  groups_.push_back(std::move(group));
}

/// The last groups end at the next release with rules of its own, which has the engine's timing.
void TimingLevels::add_releases(Condition condition, const std::vector<Release>& measured) {
  const std::vector<Release> known = known_releases(condition.scheduler);
  const auto next = std::ranges::upper_bound(known, measured.back());
  const auto count = std::ssize(measured);
  for (std::ptrdiff_t first = 1 - releases_in_group; first < count; ++first) {
    condition.release_from = first > 0 ? measured[first] : Release();
    condition.release_before = next != known.end() ? std::optional(*next) : std::nullopt;
    if (first + releases_in_group < count)
      condition.release_before = measured[first + releases_in_group];
    add_group(condition, "releases");
  }
}

TimingLevels::TimingLevels(std::span<const ServingRun* const> runs) {
  // By engine, vendor and architecture; any of them may be left open.
  std::map<std::array<std::string, 3>, std::string_view> levels;
  std::map<std::array<std::string, 2>, std::set<Release>> releases;
  for (const ServingRun* run : runs) {
    const Pool& pool = run->plan->pools.back();
    const std::string& engine = pool.engine.kernels;
    const std::string vendor(pool.gpu.vendor());
    levels[{}] = "all";
    levels[{engine}] = "engine";
    if (vendor.empty()) continue;
    levels[{"", vendor}] = "vendor";
    levels[{engine, vendor}] = "engine_on_vendor";
    if (EngineSpec(run->scenario->system.engine).states("release"))
      releases[{engine, vendor}].insert(pool.engine.stated_release);
    // No table times attention on AMD's GPUs, and few time anything else.
    if (!pool.gpu.is_amd()) continue;
    levels[{"", vendor, pool.gpu.architecture}] = "architecture";
    levels[{engine, vendor, pool.gpu.architecture}] = "engine_on_architecture";
  }
  for (const auto& [key, level] : levels)
    add_group({.scheduler = key[0], .vendor = key[1], .architecture = key[2]}, level);
  for (const auto& [key, measured] : releases) {
    if (measured.size() > 1)
      add_releases({.scheduler = key[0], .vendor = key[1]}, {measured.begin(), measured.end()});
  }

  std::map<std::vector<std::size_t>, std::size_t> numbers;
  for (const ServingRun* run : runs) {
    const Pool& pool = run->plan->pools.back();
    std::vector<std::size_t> own;
    for (const Group& group : groups_) {
      if (!group.condition.holds_for({pool.engine.kernels, pool.engine.stated_release, pool.gpu}))
        continue;
      for (std::size_t unknown = group.first; unknown < group.end; ++unknown)
        own.push_back(unknown);
    }
    const auto [number, is_new] = numbers.try_emplace(own, cells_.size());
    if (is_new) cells_.push_back({prior_timing(pool.engine.kernels), std::move(own)});
    cell_of_.push_back(number->second);
  }
}

EngineTiming TimingLevels::timing_of(const Cell& cell, std::span<const double> values) const {
  const auto fields = engine_timing_fields();
  EngineTiming timing = cell.prior;
  for (const std::size_t unknown : cell.unknowns)
    timing.*fields[unknowns_[unknown].field].member *= std::exp(values[unknown]);
  for (const TimingField& field : fields)
    timing.*field.member = std::clamp(timing.*field.member, field.low, field.high);
  return timing;
}

Value TimingLevels::describe_engine(const std::string& engine,
                                    std::span<const double> values) const {
  Cell own{prior_timing(engine)};
  Value variants = Value::list();
  for (const auto& [condition, first, end] : groups_) {
    if (!condition.scheduler.empty() && condition.scheduler != engine) continue;
    Value factors = Value::map();
    for (std::size_t unknown = first; unknown < end; ++unknown) {
      const double factor = std::round(1e3 * std::exp(values[unknown])) / 1e3;
      if (condition.vendor.empty()) own.unknowns.push_back(unknown);
      if (factor != 1) factors.set(engine_timing_fields()[unknowns_[unknown].field].name, factor);
    }
    if (condition.vendor.empty()) continue;
    Value variant = Value::map({{"vendor", condition.vendor}});
    if (!condition.architecture.empty()) variant.set("architecture", condition.architecture);
    if (condition.release_from > Release())
      variant.set("release_from", release_type().write(condition.release_from));
    if (condition.release_before)
      variant.set("release_before", release_type().write(*condition.release_before));
    variants.push(variant.set("factors", factors));
  }
  return Value::map({{"timing", describe(timing_of(own, values))}, {"variants", variants}});
}

}  // namespace rackcast
