#include "comm/fit/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "comm/fit/library_fit.hpp"

namespace rackcast {
namespace {

constexpr int stored_digits = 6;

/// The section's `measured` as the table that it came from.
Table table_of_sweeps(const Value& measured) {
  Table table{.file = measured.place().file};
  for (const std::string_view column : sweep_key_columns()) table.columns.emplace_back(column);
  std::vector<std::string_view> keys(sweep_key_columns().begin(), sweep_key_columns().end());
  keys.insert(keys.end(), {"sizes", "latency_us"});
  for (const Value& sweep : measured.items()) {
    sweep.allow_keys(keys);
    const std::vector<Value>& sizes = sweep.at("sizes").items();
    const std::vector<Value>& times = sweep.at("latency_us").items();
    if (sizes.size() != times.size()) sweep.fail("needs a latency_us for each of its sizes");
    for (std::size_t point = 0; point < sizes.size(); ++point) {
      std::vector<std::string>& row = table.rows.emplace_back();
      for (const std::string_view column : sweep_key_columns())
        row.push_back(sweep.find(column) != nullptr ? sweep.at(column).as_text() : "");
      row.insert(row.end(),
                 {sizes[point].as_text(), sizes[point].as_text(), times[point].as_text()});
      table.lines.push_back(sweep.place().line);
    }
  }
  table.columns.insert(table.columns.end(), {"bytes", "tokens", "latency_us"});
  return table;
}

/// A fit from the priors gives back the times that it was fitted to, at its knots. The first format
/// held nothing else.
Value sweep_behind(const Hardware& hardware, const LibraryFit& library, const Series& series,
                   const std::optional<ClusterSpec>& given) {
  const SeriesKey& key = series.key;
  const ClusterSpec spec = given ? *given : load_cluster(Value(hardware.cluster));
  Value sweep = Value::map(
      {{"op", key.op},
       {"cluster", hardware.cluster},
       {"library", key.is_exchange() ? library.library.substr(0, library.library.rfind('_'))
                                     : library.library},
       {"nodes", std::max(key.islands, ceil_div(key.ranks, spec.gpus_per_node))},
       {"gpus", key.ranks},
       {"siblings", key.siblings},
       {"sizes", Value::list({1})},
       {"latency_us", Value::list({1})}});
  if (key.is_exchange()) {
    sweep.set("dtype", "fp8").set("hidden", std::round(key.unit_bytes));
    sweep.set("experts", key.experts).set("top_k", key.top_k);
  }
  const SweepTable read = read_sweeps(table_of_sweeps(Value::list({sweep})), given);
  if (read.sweeps.empty()) throw InputError(read.unusable.begin()->second);
  const Sweep& placed = read.sweeps.front();
  const auto model = model_operation(placed.operation, GroupSet(*placed.cluster, placed.siblings));
  const std::vector<CostLine> lines = model->lines(library.tuning);
  Value sizes;
  Value times;
  for (int knot = series.first_knot; knot <= series.last_knot(); ++knot) {
    const double size = knot_size(knot);
    sizes.push(size);
    times.push(1e6 * cheapest(lines, size).at(size) * series.factors[knot - series.first_knot]);
  }
  return sweep.set("sizes", sizes).set("latency_us", times);
}

}  // namespace

Value describe_sweep(const Sweep& sweep) {
  Value item = sweep.cells;
  Value sizes;
  Value times;
  for (const auto& [units, time] : thinned(sweep.samples())) {
    sizes.push(units);
    times.push(to_digits(1e6 * time, stored_digits));
  }
  return item.set("sizes", sizes).set("latency_us", times);
}

CommCalibration::CommCalibration(const Value& section, const std::optional<ClusterSpec>& cluster) {
  section.allow_keys({"format", "standalone", "summary", "clusters", "measured"});
  if (section.at("format").as_number(1) > comm_profile_format) {
    section.at("format").fail(fmt::format(
        "this version reads formats up to {}; run `rackcast fit` again", comm_profile_format));
  }
  const std::vector<ClusterFit> fits =
      section.find("clusters") != nullptr ? read_fits(section) : std::vector<ClusterFit>();
  if (const Value* alone = section.find("standalone"); alone != nullptr && alone->as_bool())
    standalone_ = fits;
  Value measured = section.find("measured") != nullptr ? section.at("measured") : Value::list();
  for (const ClusterFit& fit : standalone_ ? std::span<const ClusterFit>() : fits) {
    for (const LibraryFit& library : fit.libraries) {
      for (const Series& series : library.series)
        measured.push(sweep_behind(fit.hardware, library, series, cluster));
    }
  }
  SweepTable read = read_sweeps(table_of_sweeps(measured), cluster);
  if (!read.unusable.empty()) section.fail(read.unusable.begin()->second);
  for (auto& [name, sweeps] : by_cluster(std::move(read.sweeps))) {
    if (standalone_) {
      standalone_->push_back(fit_from_priors(sweeps));
      continue;
    }
    const ClusterSpec& spec = sweeps.front().cluster->spec();
    const auto fit = [own = sweeps] { return Site(own, ProfileSet(own.front().cluster->spec())); };
    measured_.push_back({hardware_of(spec), std::async(std::launch::deferred, fit)});
  }
  for (const ClusterFit& fit : standalone_.value_or(std::vector<ClusterFit>()))
    measured_.push_back({fit.hardware});
}

ProfileSet CommCalibration::fits_for(const ClusterSpec& spec) const {
  return standalone_ ? ProfileSet(spec, *standalone_) : ProfileSet(spec);
}

const CommCalibration::Measured* CommCalibration::nearest_to(const ClusterSpec& spec) const {
  const Hardware own = hardware_of(spec);
  const Measured* nearest = nullptr;
  for (const Measured& each : measured_) {
    if (each.hardware.gpu != own.gpu || each.hardware.scale_up != own.scale_up) continue;
    if (nearest == nullptr || each.hardware.cluster == own.cluster) nearest = &each;
  }
  return nearest;
}

std::optional<Site> CommCalibration::site_for(const ClusterSpec& spec) const {
  const Measured* nearest = nearest_to(spec);
  if (nearest == nullptr || standalone_) return std::nullopt;
  return nearest->site.get().restated_as(hardware_of(spec));
}

std::vector<std::string> CommCalibration::gpus() const {
  std::vector<std::string> names(measured_.size());
  std::ranges::transform(measured_, names.begin(), [](const Measured& each) {
    return fmt::format("{} with {} links", each.hardware.gpu, each.hardware.scale_up);
  });
  return names;
}

}  // namespace rackcast
