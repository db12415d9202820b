#include "comm/fit/measurements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "comm/fit/calibration.hpp"
#include "comm/fit/effects.hpp"
#include "comm/fit/library_fit.hpp"
#include "comm/network.hpp"

namespace rackcast {
namespace {

/// Timers and rounding explain a rate up to this many times what the links carry.
constexpr double fastest_believed = 1.03;

/// One row that is faster than the links is corrupt. Several mean that the links are not as stated,
/// and then every time that follows from them would be wrong.
void drop_impossible_rows(Sweep& sweep, const Table& table, SweepTable& read) {
  const ClusterSpec& spec = sweep.cluster->spec();
  const ProfileSet shipped(spec);
  const OperationCost cost(sweep.operation, GroupSet(*sweep.cluster, sweep.siblings), shipped);
  const auto excess = [&](const RowPoint& point) {
    return least_slope(cost) * (point.size.value / cost.key().unit_bytes) / point.measured->value;
  };
  const auto is_impossible = [&](const RowPoint& point) {
    return excess(point) > fastest_believed;
  };
  const auto count = std::ranges::count_if(sweep.points, is_impossible);
  if (count == 0) return;
  const RowPoint worst = std::ranges::max(sweep.points, {}, excess);
  const RowPoint largest = std::ranges::max(sweep.points, {}, &RowPoint::size);
  if (count > 1 && is_impossible(largest)) {
    throw InputError(
        {table.file, table.lines[worst.row]},
        fmt::format("this is {:.3g} times as fast as the {} of {} allow{}, and so are other rows; "
                    "describe the cluster that was measured in a file, and give it with --cluster",
                    excess(worst), name_of(link_kind_of(cost.shape())), spec.name,
                    name_of(link_kind_of(cost.shape())).starts_with("links") ? "" : "s"));
  }
  std::erase_if(sweep.points, [&](const RowPoint& point) {
    if (is_impossible(point)) read.unusable[point.row] = "it is faster than the links allow";
    return is_impossible(point);
  });
}

std::vector<Sweep> sound_sweeps(const std::vector<Table>& tables,
                                const std::optional<ClusterSpec>& cluster, FitStart start,
                                std::vector<LeftOutRow>& left_out) {
  std::vector<Sweep> sweeps;
  for (const Table& table : tables) {
    SweepTable read = read_sweeps(table, cluster);
    for (Sweep& sweep : read.sweeps) {
      std::erase_if(sweep.points, [&](const RowPoint& point) {
        if (!point.measured) read.unusable[point.row] = "no latency_us";
        return !point.measured;
      });
      if (start == FitStart::shipped) drop_impossible_rows(sweep, table, read);
      if (!sweep.points.empty()) sweeps.push_back(std::move(sweep));
    }
    for (const auto& [row, reason] : read.unusable)
      left_out.push_back({{table.file, table.lines[row]}, reason});
  }
  if (!sweeps.empty()) return sweeps;
  if (left_out.empty()) throw InputError("no row can be fitted: the tables are empty");
  throw InputError(left_out.front().place, "no row can be fitted: " + left_out.front().reason);
}

/// `uncorrected` gives an operation's time before the corrections of its own series.
void add_errors(const std::vector<Sweep>& sweeps, const ProfileSet& fits,
                const std::function<CurveTable(const OperationCost&)>& uncorrected,
                std::vector<CommErrors>& errors) {
  std::map<std::pair<bool, std::string>, std::pair<std::size_t, double>> sums;
  for (const Sweep& sweep : sweeps) {
    const OperationCost cost(sweep.operation, GroupSet(*sweep.cluster, sweep.siblings), fits);
    const CurveTable table = uncorrected(cost);
    auto& [rows, sum] = sums[{cost.shape().islands > 1, cost.library()}];
    for (const auto& [units, time] : sweep.samples())
      sum += std::abs(seconds_at(table.seconds, units) / time - 1);
    rows += sweep.points.size();
  }
  for (const auto& [key, total] : sums) {
    errors.push_back({sweeps.front().cluster->spec().name, key.second,
                      key.first ? "over the network" : "inside a node or domain", total.first,
                      std::round(1e4 * total.second / static_cast<double>(total.first)) / 100});
  }
}

}  // namespace

bool is_comm_table(const Table& table) {
  const auto has = [&](std::string_view column) { return table.find_column(column).has_value(); };
  return has("op") && has("gpus") && (has("bytes") || (has("tokens") && has("library")));
}

std::vector<std::string> comm_columns() {
  std::vector<std::string> names{"bytes", "tokens", "latency_us", "wrong"};
  names.insert(names.end(), sweep_key_columns().begin(), sweep_key_columns().end());
  return names;
}

Value describe_comm_errors(const CommErrors& errors) {
  return Value::map({{"cluster", errors.cluster},
                     {"library", errors.library},
                     {"scope", errors.scope},
                     {"rows", errors.rows},
                     {"physical_error_percent", errors.physical_error_percent}});
}

FittedSection<CommErrors> fit_comm(const std::vector<Table>& tables,
                                   const std::optional<ClusterSpec>& cluster,
                                   const Progress& progress, FitStart start) {
  FittedSection<CommErrors> fitted;
  const auto clusters = by_cluster(sound_sweeps(tables, cluster, start, fitted.left_out));
  Value items = Value::list();
  for (std::size_t done = 0; const auto& [name, sweeps] : clusters) {
    const ClusterSpec& spec = sweeps.front().cluster->spec();
    if (start == FitStart::priors) {
      ClusterFit fit = fit_from_priors(sweeps);
      items.push(describe_fit(fit));
      for (LibraryFit& library : fit.libraries) library.series.clear();
      add_errors(
          sweeps, ProfileSet(spec, {fit}), [](const OperationCost& cost) { return cost.table(); },
          fitted.errors);
    } else {
      for (const Sweep& sweep : sweeps) items.push(describe_sweep(sweep));
      const ProfileSet shipped(spec);
      const Site site(sweeps, shipped);
      add_errors(
          sweeps, shipped,
          [&](const OperationCost& cost) { return cost.table(site.change_for(cost.shape())); },
          fitted.errors);
      add_effects(spec, site, fitted.effects);
    }
    if (progress) progress("fitting collectives", ++done, clusters.size());
  }
  std::map<std::string, std::size_t> reasons;
  for (const LeftOutRow& row : fitted.left_out) ++reasons[row.reason];
  for (const auto& [reason, count] : reasons)
    fitted.errors.push_back({.scope = "left out: " + reason, .rows = count});
  fitted.section = Value::map({{"format", comm_profile_format},
                               {"summary", Value::list_of(fitted.errors, describe_comm_errors)},
                               {start == FitStart::priors ? "clusters" : "measured", items}});
  return fitted;
}

std::vector<RowEstimate> predict_comm(const Table& table, const std::optional<ClusterSpec>& cluster,
                                      const CommCalibration* calibration) {
  const SweepTable read = read_sweeps(table, cluster);
  std::vector<RowEstimate> answers(table.rows.size());
  for (const auto& [row, reason] : read.unusable) answers[row].reason = reason;
  std::map<const Cluster*, Network> networks;
  for (const Sweep& sweep : read.sweeps) {
    const Network& network =
        networks.try_emplace(sweep.cluster.get(), sweep.cluster, calibration).first->second;
    try {
      const Curve curve = network.curve(sweep.operation, sweep.siblings);
      for (const RowPoint& point : sweep.points) answers[point.row].estimate = curve.at(point.size);
    } catch (const std::runtime_error& refusal) {  // Cut off, or past the limit on a group's size.
      for (const RowPoint& point : sweep.points) answers[point.row].reason = refusal.what();
    }
  }
  return answers;
}

}  // namespace rackcast
