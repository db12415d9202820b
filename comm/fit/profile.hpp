// Fitted parameters and corrections, and the choice of whose to use for a cluster.
#pragma once

#include <future>
#include <string>
#include <vector>

#include "comm/fit/correction.hpp"
#include "topologies/cluster_spec.hpp"

namespace rackcast {

inline constexpr int comm_profile_format = 2;

/// What of a cluster decides whether measurements on it hold for another.
struct Hardware {
  std::string cluster;
  std::string gpu;
  std::string architecture;
  std::string scale_up;
  bool reduction = false;
  bool spans_nodes = false;
  double scale_up_gb_s = 0;
  double nic_gb_s_per_gpu = 0;
};

Hardware hardware_of(const ClusterSpec& spec);
/// Of two stated rates.
bool nearly_equal(double a, double b);

/// One library, either inside an island or between islands. Complete in itself.
struct LibraryFit {
  std::string library;
  bool between_islands = false;
  Tuning tuning;
  std::vector<Series> series;
};

struct ClusterFit {
  Hardware hardware;
  std::vector<LibraryFit> libraries;
};

Value describe_fit(const ClusterFit& fit);
/// The `clusters` of a `comm` section.
std::vector<ClusterFit> read_fits(const Value& section);

/// What prices one operation: a fit, or priors where nothing like this hardware was measured.
struct FitChoice {
  const Tuning* tuning = nullptr;
  std::span<const Series> series;
  Standing standing = Standing::datasheet;
  int rank = 0;  ///< 0 for the most trusted source.
};

/// Fits, ordered by how like one cluster their hardware is.
class ProfileSet {
 public:
  /// The shipped ones.
  explicit ProfileSet(const ClusterSpec& spec);
  /// These in their place, as cross-validation needs.
  ProfileSet(const ClusterSpec& spec, const std::vector<ClusterFit>& fits);

  /// The nearest hardware that has the library, unless another of the same architecture
  /// ran the operation on a group much nearer in size. Between islands, collectives are
  /// never borrowed from another architecture, whose algorithms differ; exchanges are.
  FitChoice find(std::string_view library, const SeriesKey& key) const;

 private:
  struct Source {
    Hardware hardware;
    std::shared_future<ClusterFit> fit;  ///< Deferred: a shipped one is parsed when first needed.
    double distance = 0;
  };

  static std::vector<Source> shipped_sources();
  void keep_by_nearness(const std::vector<Source>& sources);

  Hardware hardware_;
  std::vector<Source> sources_;
};

}  // namespace rackcast
