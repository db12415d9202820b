#include "comm/fit/site.hpp"

#include <algorithm>
#include <cmath>

#include "base/math/least_squares.hpp"

namespace rackcast {
namespace {

/// The share of some row's shipped time that latency, or the wire, must make up for the rows to
/// tell it. Large messages alone would pass off their ramp to full bandwidth as latency.
constexpr double telling_share = 0.15;
/// A byte of a small message takes at most this many times as long on the wire as one of the
/// largest did. The rest of its time is latency, whatever the links were expected to do.
constexpr double widest_ramp = 10;
/// A row's error counts in full up to this, so that the fit is close to a weighted median.
constexpr double row_noise = 0.03;
/// Healthy clusters differ from each other by about this much.
constexpr double site_noise = 0.1;
constexpr double widest_log_rate = 12;
/// Less than this is the rounding of a file's digits.
constexpr double same_time = 1.002;
constexpr int most_rounds = 8;

/// MPI stands on CPUs where NCCL does on GPUs.
std::string series_owner(const std::string& library) { return library == "mpi" ? "nccl" : library; }

/// How far a rate may move, in its logarithm, when the large messages' times differ by `shown`. A
/// link with room to spare must slow a lot before it shows, and a small excess is more likely
/// noise.
double credible_move(double shown) { return shown * (1 + std::pow(shown / site_noise, 2)); }

}  // namespace

struct Site::Observed {
  OperationCost cost;
  std::vector<Sample> samples;
};

LinkKind link_kind_of(const GroupShape& shape) {
  if (shape.islands > 1) return LinkKind::network;
  if (!shape.all_linked) return LinkKind::pcie;
  return shape.nodes > 1 ? LinkKind::rack : LinkKind::node;
}

std::string_view name_of(LinkKind kind) {
  constexpr std::array<std::string_view, link_kind_count> names{
      "links inside a node", "links between a rack's nodes", "PCIe between GPUs", "network"};
  return names.at(static_cast<std::size_t>(kind));
}

LinkChange Site::change_for(const GroupShape& shape) const {
  const bool in_rack = shape.nodes > shape.islands && links(LinkKind::rack).measured;
  const LinkQuality& scale_up = links(in_rack ? LinkKind::rack : LinkKind::node);
  const LinkQuality& network = links(LinkKind::network);
  // Where scale-up links join the GPUs, PCIe only leads to the NICs.
  const LinkQuality pcie = shape.all_linked ? LinkQuality() : links(LinkKind::pcie);
  return {{scale_up.rate, pcie.rate, pcie.rate, network.rate, network.rate},
          shape.all_linked ? scale_up.delay_us : pcie.delay_us,
          network.delay_us,
          network.peer_us};
}

/// The rate is told by the rows that wait for the wire, and the delay by those that do not.
void Site::fit_links(LinkKind kind, std::span<const Observed> observed) {
  LinkQuality& quality = links_[static_cast<std::size_t>(kind)];
  quality.measured = true;
  // Calls `visit` with each row's log error, and the share of its time that the wire takes.
  const auto each_row = [&](const auto& visit) {
    for (const Observed& each : observed) {
      const CurveTable table = each.cost.table(change_for(each.cost.shape()));
      const Sample& largest = each.samples.back();
      for (const auto& [units, time] : each.samples) {
        const double modelled = seconds_at(table.seconds, units);
        const double most = widest_ramp * (largest.seconds / time) * (units / largest.units);
        visit(std::log(modelled / time),
              std::clamp(1 - table.seconds.front() / modelled, 0.0, most));
      }
    }
  };
  // A row that mostly waits for slow links inside its nodes says little about the network's delay.
  std::vector<double> own_latency;
  for (const auto& [cost, samples] : observed) {
    const double own =
        kind == LinkKind::network
            ? cost.table().seconds.front() / cost.table(change_for(cost.shape())).seconds.front()
            : 1;
    own_latency.insert(own_latency.end(), samples.size(), std::min(1.0, own));
  }
  std::vector<double> shares;
  const auto note_shares = [&] {
    shares.clear();
    each_row([&](double /*error*/, double share) { shares.push_back(share); });
  };
  const auto mean_error = [&](bool by_wire, double limit) {
    double sum = 0;
    double weights = 0;
    std::size_t row = 0;
    each_row([&](double error, double /*share now*/) {
      const double weight =
          by_wire ? std::pow(shares[row], 8) : std::pow(1 - shares[row], 8) * own_latency[row];
      ++row;
      sum += weight * std::clamp(error, -limit, limit);
      weights += weight;
    });
    return std::abs(sum) < (same_time - 1) / 4 * weights ? 0 : sum / weights;
  };
  note_shares();
  const bool tells_delay = std::ranges::min(shares) <= 1 - telling_share;
  const bool tells_rate = std::ranges::max(shares) >= telling_share;
  double longest_us = 0;
  for (const Observed& each : observed)
    longest_us = std::max(longest_us, 1e6 * each.samples.front().seconds);

  for (int round = 0; round < most_rounds; ++round) {
    const LinkQuality before = quality;
    const auto error_at_delay = [&](double scaled) {
      quality.delay_us = std::sinh(scaled);
      return mean_error(false, row_noise);
    };
    const auto error_at_slowness = [&](double log_slowness) {
      quality.rate = std::exp(-log_slowness);
      return mean_error(true, row_noise);
    };
    const auto fit_rate = [&] {
      quality.rate = 1;
      const double shown = -mean_error(true, widest_log_rate);
      error_at_slowness(root_nearest_zero(error_at_slowness, std::min(0.0, shown),
                                          std::clamp(credible_move(shown), 0.0, widest_log_rate)));
    };
    // With no row that is nearly all latency, a slow wire is the likelier cause.
    if (tells_rate && round == 0 && std::ranges::min(shares) > telling_share) fit_rate();
    if (tells_delay) {
      const double widest = std::asinh(longest_us);
      error_at_delay(
          root_nearest_zero(error_at_delay, fastest_ < 1 ? -widest : 0, slowest_ > 1 ? widest : 0));
    }
    if (tells_rate) fit_rate();
    note_shares();
    if (std::abs(quality.rate / before.rate - 1) < same_time - 1 &&
        std::abs(quality.delay_us - before.delay_us) < 0.01 * (1 + std::abs(before.delay_us)))
      break;
  }
}

/// What the smallest all-to-alls take beyond the links' delay.
void Site::fit_peer_time(std::span<const Observed> all_to_alls) {
  LinkQuality& quality = links_[static_cast<std::size_t>(LinkKind::network)];
  const auto error_at = [&](double scaled) {
    quality.peer_us = std::sinh(scaled);
    double sum = 0;
    for (const auto& [cost, samples] : all_to_alls) {
      const CurveTable table = cost.table(change_for(cost.shape()));
      for (const auto& [units, time] : samples) {
        const double modelled = seconds_at(table.seconds, units);
        if (table.seconds.front() >= (1 - telling_share) * modelled)
          sum += std::clamp(std::log(same_time * modelled / time), -row_noise, row_noise);
      }
    }
    return sum;
  };
  error_at(root_nearest_zero(error_at, 0, widest_log_rate));
}

/// An all-to-all over the network mixes the links' delay with a time for each peer. So the links
/// are told by the other operations, or else by the smallest group, in turns with the others.
void Site::fit_kind(LinkKind kind, std::span<Observed> observed) {
  constexpr int turns = 4;
  const auto peers = [&](const Observed& each) {
    return kind == LinkKind::network && each.cost.sends_to_all() ? each.cost.shape().ranks : 0;
  };
  std::ranges::stable_sort(observed, {}, peers);
  const int fewest = peers(observed.front());
  const auto telling = static_cast<std::size_t>(std::ranges::count(observed, fewest, peers));
  const bool has_others = telling < observed.size();
  for (int turn = 0; turn < (fewest > 0 && has_others ? turns : 1); ++turn) {
    fit_links(kind, observed.first(telling));
    if (has_others) fit_peer_time(observed.subspan(telling));
  }
}

Site::Site(const std::vector<Sweep>& sweeps, const ProfileSet& shipped)
    : hardware_(hardware_of(sweeps.front().cluster->spec())) {
  std::array<std::vector<Observed>, link_kind_count> kinds;
  for (const Sweep& sweep : sweeps) {
    Observed each{{sweep.operation, GroupSet(*sweep.cluster, sweep.siblings), shipped},
                  cleaned(sweep.samples())};
    const CurveTable table = each.cost.table();
    for (const auto& [units, time] : each.samples) {
      const double ratio = time / seconds_at(table.seconds, units);
      if (ratio * same_time < 1) fastest_ = std::min(fastest_, ratio);
      if (ratio > same_time) slowest_ = std::max(slowest_, ratio);
    }
    kinds.at(static_cast<std::size_t>(link_kind_of(each.cost.shape()))).push_back(std::move(each));
  }
  for (std::size_t kind = 0; kind < link_kind_count; ++kind) {
    if (!kinds[kind].empty()) fit_kind(static_cast<LinkKind>(kind), kinds[kind]);
    for (const auto& [cost, samples] : kinds[kind]) {
      const CurveTable table = cost.table(change_for(cost.shape()));
      residuals_[{series_owner(cost.library()), static_cast<LinkKind>(kind)}].push_back(
          fit_series(cost.key(), samples, std::bind_front(seconds_at, table.seconds)));
    }
  }
}

Site Site::restated_as(const Hardware& other) const {
  Site site = *this;
  for (std::size_t kind = 0; kind < link_kind_count; ++kind) {
    const auto stated = static_cast<LinkKind>(kind) == LinkKind::network
                            ? &Hardware::nic_gb_s_per_gpu
                            : &Hardware::scale_up_gb_s;
    if (nearly_equal(hardware_.*stated, other.*stated)) continue;
    site.as_measured_ = site.as_measured_ && !links_[kind].measured;
    if (double& rate = site.links_[kind].rate; rate < 1 && other.*stated < hardware_.*stated)
      rate = std::min(1.0, rate * (hardware_.*stated) / (other.*stated));
  }
  return site;
}

std::span<const Series> Site::series_of(const std::string& library,
                                        const OperationCost& cost) const {
  const auto found = residuals_.find({series_owner(library), link_kind_of(cost.shape())});
  const auto is_same = [&](const Series& series) { return series.key.op == cost.key().op; };
  if (found == residuals_.end() || std::ranges::none_of(found->second, is_same)) return {};
  return found->second;
}

CurveTable Site::table(const OperationCost& cost) const {
  const LinkChange change = change_for(cost.shape());
  const bool has_links = links(link_kind_of(cost.shape())).measured;
  CurveTable shipped = cost.table();
  if (!has_links && change == LinkChange()) return shipped;
  CurveTable table = cost.table(change);

  // A library that was not measured takes what NCCL showed of the same operation, except where an
  // engine runs a kernel of its own.
  const std::span<const Series> own = series_of(cost.library(), cost);
  const std::span<const Series> series = own.empty() ? series_of("nccl", cost) : own;
  const Knots factors = blend_series(series, cost.key(), table.seconds);
  for (int knot = 0; knot < knot_count; ++knot) {
    double& time = table.seconds[knot];
    if (!own.empty() || !is_engines_own(table.algorithms[knot])) time *= factors[knot];
    // Nothing moves in a direction in which no measurement did.
    if (slowest_ == 1) time = std::min(time, shipped.seconds[knot]);
    time = std::max({time, shipped.seconds[knot] * fastest_, least_slope(cost) * knot_size(knot)});
  }
  const std::pair<int, int> knots = measured_knots(own, cost.key());
  const bool is_measured = knots.first <= knots.second;
  keep_rising(table.seconds, is_measured ? knots.first : 0, least_slope(cost));
  if (!own.empty()) {
    table.lowest_measured = table.highest_measured = 0;
    set_measured_range(table, knots, as_measured_ ? Standing::calibrated : Standing::rescaled);
  } else if (has_links) {
    table.inside = table.outside = Standing::rescaled;
  } else {
    table.inside = std::max(table.inside, Standing::rescaled);
  }
  return table;
}

}  // namespace rackcast
