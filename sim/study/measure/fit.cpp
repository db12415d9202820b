#include "sim/study/measure/fit.hpp"

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {

FittedProfile fit_profile(Measurements measurements, const MeasurementOptions& options,
                          bool from_priors) {
  std::erase_if(measurements.files, [](const auto& file) { return file.table.rows.empty(); });
  if (measurements.files.empty()) {
    throw InputError(options.where.empty()
                         ? "the files hold no rows to fit"
                         : "no row matches --where " + join(options.where, " and ") +
                               ", so there is nothing to fit");
  }
  std::vector<Table> kernels;
  std::vector<Table> comm;
  Value sources = Value::list();
  for (Measurements::File& file : measurements.files) {
    sources.push(
        Value::map({{"file", file_name(file.table.file)}, {"rows", file.table.rows.size()}}));
    if (file.kind == MeasurementKind::kernels) kernels.push_back(std::move(file.table));
    if (file.kind == MeasurementKind::comm) comm.push_back(std::move(file.table));
  }
  FittedProfile fitted{Value::map(
      {{"format", profile_format}, {"rackcast", rackcast_version()}, {"sources", sources}})};
  Value& profile = fitted.profile;
  const std::optional<ClusterSpec>& cluster = measurements.cluster;
  if (cluster) profile.set("cluster", without_hosts(describe(*cluster)));
  const auto keep = [&](std::string_view name, auto part, auto& errors) {
    profile.set(name, std::move(part.section));
    errors = std::move(part.errors);
  };
  const auto gpu = cluster ? std::optional(cluster->gpu) : std::nullopt;
  if (!kernels.empty())
    keep("kernels", fit_kernels(kernels, gpu, options.progress), fitted.kernels);
  if (!comm.empty()) keep("comm", fit_comm(comm, cluster, options.progress), fitted.comm);

  // Serving runs are fitted on top of the kernels and collectives just fitted.
  const auto below =
      kernels.empty() && comm.empty() ? nullptr : std::make_shared<const Value>(profile);
  std::vector<ServingRun> runs;
  for (const auto& [kind, table, faults] : measurements.files) {
    if (kind == MeasurementKind::requests)
      runs.push_back(read_request_run(table, serving_base(options), below));
    if (kind != MeasurementKind::serving) continue;
    for (ServingRun& run : read_serving_runs(table, serving_base(options), below, options.progress))
      runs.push_back(std::move(run));
  }
  if (!runs.empty())
    keep("engines", ServingFit(runs, from_priors, options.progress).fitted(), fitted.engines);
  return fitted;
}

Value describe(const FittedProfile& fitted) {
  Value lists = Value::map();
  const auto add = [&](std::string_view name, const auto& rows, const auto& describe_row) {
    if (fitted.profile.find(name) != nullptr) lists.set(name, Value::list_of(rows, describe_row));
  };
  add("kernels", fitted.kernels, describe_kernel_errors);
  add("comm", fitted.comm, describe_comm_errors);
  add("engines", fitted.engines, describe_engine_errors);
  return lists;
}

}  // namespace rackcast
