// What a user's measurements say of one cluster: how its links differ from the shipped model's, and
// what is left over for each operation that was measured.
#pragma once

#include "comm/fit/operation_cost.hpp"
#include "comm/fit/rows.hpp"

namespace rackcast {

/// The links that limit a group. Groups of a later kind may use those of the earlier ones too.
enum class LinkKind : std::uint8_t { node, rack, pcie, network };
inline constexpr std::size_t link_kind_count = 4;

LinkKind link_kind_of(const GroupShape& shape);
/// "links inside a node"
std::string_view name_of(LinkKind kind);

struct LinkQuality {
  bool measured = false;
  double rate = 1;      ///< Over that of the shipped model.
  double delay_us = 0;  ///< Added to each crossing.
  double peer_us = 0;   ///< Added for each remote peer of an all-to-all.
};

class Site {
 public:
  /// `sweeps` have measured times, and are all of one cluster, for which `shipped` was chosen.
  Site(const std::vector<Sweep>& sweeps, const ProfileSet& shipped);

  /// The same site, for a cluster that states other link rates. A lower rate takes in the slowness
  /// that was measured, so that it does not count twice.
  Site restated_as(const Hardware& other) const;

  const LinkQuality& links(LinkKind kind) const { return links_[static_cast<std::size_t>(kind)]; }
  /// Whether rows of this very operation and library were measured on such links.
  bool has_measured(const OperationCost& cost) const {
    return !series_of(cost.library(), cost).empty();
  }
  LinkChange change_for(const GroupShape& shape) const;
  /// The shipped curve on this site's links, corrected where its operation was measured.
  CurveTable table(const OperationCost& cost) const;

 private:
  struct Observed;
  void fit_kind(LinkKind kind, std::span<Observed> observed);
  void fit_links(LinkKind kind, std::span<const Observed> observed);
  void fit_peer_time(std::span<const Observed> all_to_alls);
  std::span<const Series> series_of(const std::string& library, const OperationCost& cost) const;

  Hardware hardware_;
  bool as_measured_ = true;
  std::array<LinkQuality, link_kind_count> links_;
  /// Measured times over those that the links explain, by library.
  std::map<std::pair<std::string, LinkKind>, std::vector<Series>> residuals_;
  /// The least and the greatest of the measured times over the shipped ones, and 1.
  double fastest_ = 1;
  double slowest_ = 1;
};

}  // namespace rackcast
