// The `comm` section of a user's profile. It holds the measured times themselves, so that it stays
// true when a later release changes the shipped model that they are set against.
#pragma once

#include <future>

#include "comm/fit/site.hpp"

namespace rackcast {

/// Safe to share between threads. A site is fitted when a cluster like it first asks.
class CommCalibration {
 public:
  /// `cluster` is the profile's own, which stands in for the presets that the section names.
  CommCalibration(const Value& section, const std::optional<ClusterSpec>& cluster);

  /// The fits that price a cluster before any site does: the shipped ones, or with
  /// `standalone: true` the section's own.
  ProfileSet fits_for(const ClusterSpec& spec) const;
  /// Nothing where no cluster with this GPU and this kind of scale-up link was measured.
  std::optional<Site> site_for(const ClusterSpec& spec) const;
  bool applies_to(const ClusterSpec& spec) const { return nearest_to(spec) != nullptr; }
  std::vector<std::string> gpus() const;

 private:
  struct Measured {
    Hardware hardware;
    std::shared_future<Site> site;
  };
  const Measured* nearest_to(const ClusterSpec& spec) const;

  std::optional<std::vector<ClusterFit>> standalone_;
  std::vector<Measured> measured_;
};

/// An item of the section's `measured`.
Value describe_sweep(const Sweep& sweep);

}  // namespace rackcast
