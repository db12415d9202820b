#include "sim/study/measure/fit.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/study/measure/serving/request_runs.hpp"
#include "sim/study/measure/serving/soundness.hpp"
#include "sim/study/measure/timing/site_fit.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
namespace {

/// A reason that names its own cell is grouped with the others of its column.
std::vector<std::string> sentences_of(const std::vector<LeftOutRow>& rows) {
  struct Group {
    const LeftOutRow* first;
    std::string reason;
    double rows = 0;
  };
  std::vector<Group> groups;
  std::map<std::pair<std::string, std::string>, std::size_t> numbers;
  for (const LeftOutRow& row : rows) {
    const std::string reason =
        replace_all(row.reason, fmt::format("{}:{}: ", row.place.file, row.place.line), "");
    const auto [found, is_new] = numbers.try_emplace({row.place.file, reason}, groups.size());
    if (is_new) groups.push_back({&row, reason});
    ++groups[found->second].rows;
  }
  std::vector<std::string> sentences(groups.size());
  std::ranges::transform(groups, sentences.begin(), [](const Group& group) {
    const Place& place = group.first->place;
    return fmt::format("{}: {}{}: {}", place.file, counted(group.rows, "row"),
                       place.line > 0 ? fmt::format(" from line {}", place.line) : "",
                       group.reason);
  });
  return sentences;
}

/// The runs that can be fitted, each planned with `profile`.
std::vector<ServingRun> sound_runs(const Measurements& measurements,
                                   const MeasurementOptions& options, const Value& profile,
                                   std::vector<LeftOutRow>& left_out) {
  const auto below = std::make_shared<const Profile>(profile);
  const Value base = serving_base(options);
  std::vector<ServingRun> runs;
  for (const auto& [kind, table, faults, conflicts] : measurements.files) {
    if (kind == MeasurementKind::requests) {
      for (RequestRun& replay : read_request_runs(table, measurements.servers, base, below))
        runs.push_back(std::move(replay.run));
    }
    if (kind != MeasurementKind::serving) continue;
    for (ServingRun& run : read_serving_runs(table, base, below, options.progress))
      runs.push_back(std::move(run));
  }
  const std::size_t earlier = left_out.size();
  std::erase_if(runs, [&](const ServingRun& run) {
    const std::string reason = why_unfit(run);
    if (!reason.empty()) left_out.push_back({run.place, reason});
    return !reason.empty();
  });
  if (runs.empty() && left_out.size() > earlier) {
    throw InputError("no serving run can be fitted; " + sentences_of({left_out[earlier]}).front());
  }
  return runs;
}

}  // namespace

FittedProfile fit_profile(Measurements measurements, const MeasurementOptions& options,
                          FitStart start) {
  std::erase_if(measurements.files, [](const auto& file) { return file.table.rows.empty(); });
  if (measurements.files.empty()) {
    throw InputError(options.where.empty()
                         ? "the files hold no rows to fit"
                         : "no row matches --where " + join(options.where, " and ") +
                               ", so there is nothing to fit");
  }
  std::vector<Table> kernels;
  std::vector<Table> comm;
  const Value earlier = start == FitStart::shipped ? scenario_profile(options) : Value();
  Value sources = earlier.find("sources") != nullptr ? earlier.at("sources") : Value::list();
  for (Measurements::File& file : measurements.files) {
    if (!file.conflicts.empty()) throw InputError({file.table.file}, file.conflicts.front());
    sources.push(
        Value::map({{"file", file_name(file.table.file)}, {"rows", file.table.rows.size()}}));
    if (file.kind == MeasurementKind::kernels) kernels.push_back(std::move(file.table));
    if (file.kind == MeasurementKind::comm) comm.push_back(std::move(file.table));
  }
  FittedProfile fitted{Value::map(
      {{"format", profile_format}, {"rackcast", rackcast_version()}, {"sources", sources}})};
  Value& profile = fitted.profile;
  const std::optional<ClusterSpec>& cluster = measurements.cluster;
  for (const char* key : {"cluster", "kernels", "comm", "engines"}) {
    if (const Value* kept = earlier.find(key)) profile.set(key, *kept);
  }
  // The times in `comm` are of the cluster that is kept beside them.
  if (!comm.empty()) profile.erase("cluster");
  if (cluster && (!comm.empty() || profile.find("comm") == nullptr))
    profile.set("cluster", without_hosts(describe(*cluster)));
  std::vector<LeftOutRow> left_out;
  const auto keep = [&](std::string_view name, auto part, auto& errors) {
    profile.set(name, std::move(part.section));
    errors = std::move(part.errors);
    std::ranges::move(part.effects, std::back_inserter(fitted.effects));
    std::ranges::move(part.left_out, std::back_inserter(left_out));
  };
  const auto gpu = cluster ? std::optional(cluster->gpu) : std::nullopt;
  if (!kernels.empty())
    keep("kernels", fit_kernels(kernels, gpu, options.progress, start), fitted.kernels);
  if (!comm.empty()) keep("comm", fit_comm(comm, cluster, options.progress, start), fitted.comm);

  // Serving runs are fitted on top of the kernels and collectives just fitted.
  const std::vector<ServingRun> runs = sound_runs(measurements, options, profile, left_out);
  if (!runs.empty() && start == FitStart::priors) {
    keep("engines", ServingFit(runs, options.progress).fitted(), fitted.engines);
  } else if (!runs.empty()) {
    keep("engines", fit_site_timing(runs, earlier.or_null("engines"), options.progress),
         fitted.engines);
    fitted.next_runs = next_runs(runs);
  }
  for (const auto& [key, part] : {std::pair{"kernels", "every kernel"},
                                  {"comm", "every link, collective and exchange"},
                                  {"engines", "the engines' timing"}}) {
    if (profile.find(key) == nullptr && start == FitStart::shipped)
      fitted.effects.push_back({part});
  }
  fitted.left_out = sentences_of(left_out);
  return fitted;
}

std::vector<ProfileEffect> FittedProfile::largest_effects() const {
  constexpr std::size_t shown = 3;
  constexpr double least_change = 0.02;
  std::vector<ProfileEffect> largest = effects;
  const auto size = [](const ProfileEffect& effect) { return std::abs(std::log1p(effect.change)); };
  std::erase_if(largest, [&](const ProfileEffect& effect) { return size(effect) < least_change; });
  std::ranges::stable_sort(largest, std::greater(), size);
  largest.resize(std::min(largest.size(), shown));
  return largest;
}

std::string_view name_of(ProfileEffect::Basis basis) {
  constexpr std::array<std::string_view, 3> names{"measured", "rescaled", "shipped"};
  return names.at(static_cast<std::size_t>(basis));
}

void write_profile(const FittedProfile& fitted, const std::string& path) {
  write_file(path, path.ends_with(".json") ? to_json(fitted.profile) : to_yaml(fitted.profile));
}

Value describe(const FittedProfile& fitted) {
  const auto fields = [](const ProfileEffect& effect) {
    return Value::map({{"part", effect.part},
                       {"basis", name_of(effect.basis)},
                       {"change_pct", std::round(1000 * effect.change) / 10 + 0.0},
                       {"where", effect.where}});
  };
  return describe_errors(fitted)
      .set("effects", Value::list_of(fitted.effects, fields))
      .set("left_out", Value::list_of(fitted.left_out))
      .set("next_runs", Value::list_of(fitted.next_runs));
}

Value describe_errors(const FittedProfile& fitted) {
  Value lists = Value::map();
  const auto add = [&](std::string_view name, const auto& rows, const auto& describe_row) {
    if (!rows.empty()) lists.set(name, Value::list_of(rows, describe_row));
  };
  add("kernels", fitted.kernels, describe_kernel_errors);
  add("comm", fitted.comm, describe_comm_errors);
  add("engines", fitted.engines, describe_engine_errors);
  return lists;
}

}  // namespace rackcast
