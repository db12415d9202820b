#include "sim/study/measure/fit.hpp"

#include <algorithm>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "comm/fit/measurements.hpp"
#include "kernels/fit/measurements.hpp"
#include "sim/study/measure/serving_fit.hpp"
#include "sim/study/profile.hpp"
#include "sim/study/scenario_files.hpp"

namespace rackcast {
Value fit(Measurements measurements, const MeasurementOptions& options, bool from_priors) {
  std::erase_if(measurements.files, [](const auto& file) { return file.table.rows.empty(); });
  if (measurements.files.empty()) {
    throw InputError(options.where.empty()
                         ? "the files hold no rows to fit"
                         : "no row matches --where " + join(options.where, " and ") +
                               ", so there is nothing to fit");
  }
  std::vector<Table> kernels;
  std::vector<Table> comm;
  std::vector<ServingRun> runs;
  Value sources = Value::list();
  for (Measurements::File& file : measurements.files) {
    Table& table = file.table;
    sources.push(Value::map({{"file", file_name(table.file)}, {"rows", table.rows.size()}}));
    if (file.kind == MeasurementKind::kernels || file.kind == MeasurementKind::comm)
      (file.kind == MeasurementKind::kernels ? kernels : comm).push_back(std::move(table));
  }
  Value profile = Value::map(
      {{"format", profile_format}, {"rackcast", rackcast_version()}, {"sources", sources}});
  const std::optional<ClusterSpec>& cluster = measurements.cluster;
  if (cluster) profile.set("cluster", without_hosts(describe(*cluster)));
  if (!kernels.empty()) {
    profile.set("kernels",
                fit_kernels(kernels, cluster ? std::optional(cluster->gpu) : std::nullopt,
                            options.progress));
  }
  if (!comm.empty()) profile.set("comm", fit_comm(comm, cluster, options.progress));

  // Serving runs are fitted on top of the kernels and collectives just fitted.
  const auto below =
      kernels.empty() && comm.empty() ? nullptr : std::make_shared<const Value>(profile);
  for (const auto& [kind, table, faults] : measurements.files) {
    if (kind != MeasurementKind::serving && kind != MeasurementKind::requests) continue;
    const Value base = serving_base(options);
    for (ServingRun& run : kind == MeasurementKind::serving
                               ? read_serving_runs(table, base, below, options.progress)
                               : std::vector{read_request_run(table, base, below)}) {
      runs.push_back(std::move(run));
    }
  }
  if (std::ranges::any_of(runs, [](const ServingRun& run) {
        return run.plan && (run.ttft || run.tpot || run.e2e);
      })) {
    profile.set("engines", ServingFit(runs, from_priors, options.progress).profile_section());
  } else if (!runs.empty()) {
    throw InputError(
        "no serving run can be fitted; the first " +
        (runs.front().plan ? "has no measured latency" : "is refused: " + runs.front().reason));
  }
  return profile;
}

}  // namespace rackcast
