#include "comm/fit/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/document.hpp"

namespace rackcast {

EmbeddedFolder comm_profiles();

namespace {

/// NCCL and the engines run the same kernels on these, so their measurements carry over.
constexpr std::array<std::string_view, 5> cuda_architectures{"ampere", "ada", "hopper", "blackwell",
                                                             "blackwell_rtx"};

constexpr double same_architecture_distance = 10;
constexpr double same_vendor_distance = 20;
/// How much nearer in size another cluster's group must be for its measurements to be preferred.
constexpr double worthwhile_doublings = 0.75;

Hardware read_hardware(const Value& map) {
  map.allow_keys({"cluster", "gpu", "architecture", "scale_up", "reduction", "spans_nodes",
                  "scale_up_gb_s", "nic_gb_s_per_gpu"});
  return {map.at("cluster").as_text(),
          map.at("gpu").as_text(),
          map.at("architecture").as_text(),
          map.at("scale_up").as_text(),
          map.at("reduction").as_bool(),
          map.at("spans_nodes").as_bool(),
          map.at("scale_up_gb_s").as_number(1e-9, 1e9),
          map.at("nic_gb_s_per_gpu").as_number(0, 1e9)};
}

Series read_series(const Value& map) {
  map.allow_keys({"op", "gpus", "islands", "siblings", "experts", "top_k", "token_bytes",
                  "first_log2_size", "factors"});
  const auto count = [&](std::string_view key) {
    return map.find(key) != nullptr ? map.at(key).as_int(1, max_cluster_gpus) : 1;
  };
  Series series{.key = {map.at("op").as_text(), count("gpus"), count("islands"), count("siblings"),
                        count("experts"), count("top_k")},
                .first_knot = map.at("first_log2_size").as_int(0, knot_count - 1)};
  if (const Value* bytes = map.find("token_bytes")) series.key.unit_bytes = bytes->as_number(1e-3);
  for (const Value& factor : map.at("factors").items()) {
    series.factors.push_back(factor.as_number(1e-30, 1e30));
  }
  if (series.factors.empty() || series.last_knot() >= knot_count) {
    map.at("factors").fail(fmt::format("expected 1 to {} factors", knot_count - series.first_knot));
  }
  return series;
}

Value describe_series(const Series& series) {
  const SeriesKey& key = series.key;
  Value map = Value::map({{"op", key.op}, {"gpus", key.ranks}});
  if (key.islands > 1) map.set("islands", key.islands);
  if (key.siblings > 1) map.set("siblings", key.siblings);
  if (key.unit_bytes != 1 || key.experts > 1) {
    map.set("experts", key.experts).set("top_k", key.top_k).set("token_bytes", key.unit_bytes);
  }
  map.set("first_log2_size", series.first_knot);
  return map.set("factors", Value::list_of(series.factors));
}

/// Nothing where measurements on `other` say nothing about `own`.
std::optional<double> hardware_distance(const Hardware& own, const Hardware& other) {
  const auto runs_cuda = [](const Hardware& hardware) {
    return std::ranges::count(cuda_architectures, hardware.architecture) > 0;
  };
  if (own.scale_up != other.scale_up) return std::nullopt;
  const double details =
      std::min(2.0, std::abs(std::log2(own.scale_up_gb_s / other.scale_up_gb_s))) +
      (own.spans_nodes != other.spans_nodes ? 2 : 0) +
      (nearly_equal(own.nic_gb_s_per_gpu, other.nic_gb_s_per_gpu) ? 0 : 0.1);
  if (own.gpu == other.gpu) return details;
  const bool both_amd =
      own.architecture.starts_with("cdna") && other.architecture.starts_with("cdna");
  if (!both_amd && (!runs_cuda(own) || !runs_cuda(other))) return std::nullopt;
  return details + (own.architecture == other.architecture ? same_architecture_distance
                                                           : same_vendor_distance);
}

bool same_hardware(const Hardware& own, const Hardware& other, bool between_islands) {
  return own.gpu == other.gpu && own.reduction == other.reduction &&
         nearly_equal(own.scale_up_gb_s, other.scale_up_gb_s) &&
         (!between_islands || nearly_equal(own.nic_gb_s_per_gpu, other.nic_gb_s_per_gpu));
}

/// From the group's size to the nearest measured one; far where the operation has no series.
double doublings_to_nearest(const LibraryFit& fit, const SeriesKey& key) {
  double nearest = std::log2(max_cluster_gpus);
  for (const Series& series : fit.series) {
    if (series.key.op != key.op) continue;
    const double gap = std::abs(std::log2(static_cast<double>(series.key.ranks) / key.ranks));
    nearest = std::min(nearest, gap);
  }
  return nearest;
}

}  // namespace

Hardware hardware_of(const ClusterSpec& spec) {
  return {.cluster = spec.name,
          .gpu = spec.gpu.preset.empty() ? spec.gpu.name : spec.gpu.preset,
          .architecture = spec.gpu.architecture,
          .scale_up = std::string(name_of(spec.scale_up.kind)),
          .reduction = spec.scale_up.reduction,
          .spans_nodes = spec.gpus_per_domain > spec.gpus_per_node,
          .scale_up_gb_s = spec.scale_up.bandwidth / gigabytes_per_second(1),
          .nic_gb_s_per_gpu = spec.nic_bandwidth * spec.nics_per_node / spec.gpus_per_node /
                              gigabytes_per_second(1)};
}

bool nearly_equal(double a, double b) { return std::abs(a - b) <= 0.01 * std::max(a, b); }

std::vector<ClusterFit> read_fits(const Value& section) {
  std::vector<ClusterFit> fits;
  for (const Value& cluster : section.at("clusters").items()) {
    cluster.allow_keys({"hardware", "libraries"});
    ClusterFit& fit = fits.emplace_back(ClusterFit{read_hardware(cluster.at("hardware"))});
    for (const Value& map : cluster.at("libraries").items()) {
      map.allow_keys({"library", "between_islands", "parameters", "series"});
      LibraryFit library{map.at("library").as_text(), map.at("between_islands").as_bool()};
      library.tuning = read_tuning(map.at("parameters"), prior_tuning(library.library));
      for (const Value& series : map.at("series").items()) {
        library.series.push_back(read_series(series));
      }
      fit.libraries.push_back(std::move(library));
    }
  }
  return fits;
}

Value describe_fit(const ClusterFit& fit) {
  Value libraries = Value::list();
  for (const LibraryFit& library : fit.libraries) {
    libraries.push(
        Value::map({{"library", library.library},
                    {"between_islands", library.between_islands},
                    {"parameters", describe_tuning(library.tuning, prior_tuning(library.library))},
                    {"series", Value::list_of(library.series, describe_series)}}));
  }
  const Hardware& hardware = fit.hardware;
  return Value::map({{"hardware", Value::map({{"cluster", hardware.cluster},
                                              {"gpu", hardware.gpu},
                                              {"architecture", hardware.architecture},
                                              {"scale_up", hardware.scale_up},
                                              {"reduction", hardware.reduction},
                                              {"spans_nodes", hardware.spans_nodes},
                                              {"scale_up_gb_s", hardware.scale_up_gb_s},
                                              {"nic_gb_s_per_gpu", hardware.nic_gb_s_per_gpu}})},
                     {"libraries", libraries}});
}

std::vector<ProfileSet::Source> ProfileSet::shipped_sources() {
  std::vector<Source> sources;
  for (const EmbeddedFile& file : comm_profiles()) {
    const auto parse = [&file] {
      return read_fits(parse_built_in_json(file.content).at("comm")).at(0);
    };
    // A shipped profile bears its cluster preset's name.
    sources.push_back(
        {hardware_of(load_cluster(Value(file.name))), std::async(std::launch::deferred, parse)});
  }
  return sources;
}

ProfileSet::ProfileSet(const ClusterSpec& spec) : hardware_(hardware_of(spec)) {
  static const std::vector<Source> shipped = shipped_sources();
  keep_by_nearness(shipped);
}

ProfileSet::ProfileSet(const ClusterSpec& spec, const std::vector<ClusterFit>& fits)
    : hardware_(hardware_of(spec)) {
  std::vector<Source> sources;
  sources.reserve(fits.size());
  for (const ClusterFit& fit : fits)
    sources.push_back({fit.hardware, std::async(std::launch::deferred, [fit] { return fit; })});
  keep_by_nearness(sources);
}

void ProfileSet::keep_by_nearness(const std::vector<Source>& sources) {
  for (const Source& source : sources) {
    if (const std::optional<double> distance = hardware_distance(hardware_, source.hardware))
      sources_.push_back({source.hardware, source.fit, *distance});
  }
  std::ranges::stable_sort(sources_, {}, [&](const Source& source) {
    return std::pair(source.distance, source.hardware.cluster != hardware_.cluster);
  });
}

FitChoice ProfileSet::find(std::string_view library, const SeriesKey& key) const {
  const bool between = key.islands > 1;
  // Processes on CPUs have MPI where GPUs have NCCL.
  const bool takes_mpi = library == "nccl" && hardware_.architecture == "cpu";
  const auto serves = [&](const LibraryFit& fit) {
    return fit.between_islands == between &&
           (fit.library == library || (takes_mpi && fit.library == "mpi"));
  };
  FitChoice best{.tuning = &prior_tuning(library), .rank = static_cast<int>(sources_.size())};
  double best_gap = std::numeric_limits<double>::infinity();
  for (int rank = 0; rank < std::ssize(sources_) && best_gap > worthwhile_doublings; ++rank) {
    const Source& source = sources_[rank];
    const bool foreign = source.hardware.architecture != hardware_.architecture;
    if (foreign && between && !key.is_exchange()) continue;
    if (best.rank < rank && (foreign || between)) continue;
    const std::vector<LibraryFit>& fits = source.fit.get().libraries;
    const auto fit = std::ranges::find_if(fits, serves);
    if (fit == fits.end()) continue;
    const double gap = doublings_to_nearest(*fit, key);
    if (gap >= best_gap - worthwhile_doublings) continue;
    const bool same = same_hardware(hardware_, source.hardware, between);
    best = {&fit->tuning, fit->series, same ? Standing::calibrated : Standing::rescaled, rank};
    best_gap = gap;
  }
  if (!between || best.standing != Standing::datasheet) return best;
  // With nothing measured between islands, what was measured inside one still holds there.
  const FitChoice inside = find(library, {key.op, key.ranks / key.islands});
  return {.tuning = inside.tuning, .rank = inside.rank};
}

}  // namespace rackcast
