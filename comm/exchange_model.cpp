// Expert dispatch and combine: the copies of a token, where they go, and what the kernels cost.
#include <algorithm>
#include <cmath>

#include "comm/cost_model.hpp"

namespace rackcast {
namespace {

/// The chance that a token picks at least one expert on `share` of the GPUs.
double chance_of_any(const Exchange& exchange, double share) {
  if (exchange.even_routing) return std::min(1.0, exchange.top_k * share);
  const double held = std::max(1.0, exchange.experts * share);
  double none = 1;
  for (int pick = 0; pick < std::min(exchange.top_k, exchange.experts); ++pick) {
    none *= std::max(0.0, 1 - held / (exchange.experts - pick));
  }
  return 1 - none;
}

/// The copies of one token that one GPU receives, on average.
double copies_per_gpu(const Exchange& exchange, std::size_t ranks) {
  const double share = 1 / static_cast<double>(ranks);
  if (exchange.kind == ExchangeKind::low_latency) return exchange.top_k * share;
  return chance_of_any(exchange, share);
}

/// Flows are in copies for each token. A combine retraces its dispatch.
void send_copies(const Exchange& exchange, const Group& group, const Islands& islands,
                 Router& router) {
  const auto send = [&](int from, int to, double copies) {
    if (exchange.combine) std::swap(from, to);
    router.add({.from = from, .to = to, .bytes = copies, .forwards = false});
  };
  const double per_gpu = copies_per_gpu(exchange, group.size());
  if (exchange.kind != ExchangeKind::high_throughput) {
    for (const int to : group) {
      for (const int from : group) send(from, to, per_gpu);
    }
    return;
  }
  // A token crosses to each island once, to the GPU on its own rail, which hands it on.
  for (const Group& target : islands) {
    const double share = static_cast<double>(target.size()) / static_cast<double>(group.size());
    const double per_island = chance_of_any(exchange, share);
    for (const Group& source : islands) {
      for (std::size_t rail = 0; rail < source.size(); ++rail) {
        send(source[rail], target[rail % target.size()], per_island);
      }
    }
    for (const int relay : target) {
      for (const int to : target) send(relay, to, per_gpu / share);
    }
  }
}

/// Stages that overlap imperfectly: near the slowest one, and above it where several are close.
double overlapped(std::initializer_list<double> stages) {
  double sum = 0;
  for (const double stage : stages) sum += stage * stage * stage;
  return std::cbrt(sum);
}

class ExchangeModel final : public CostModel {
 public:
  ExchangeModel(const Exchange& exchange, const GroupSet& groups)
      : CostModel(exchange_libraries.at(static_cast<std::size_t>(exchange.kind)),
                  exchange.combine ? "combine" : "dispatch", groups.shape()),
        copies_(shape.ranks * copies_per_gpu(exchange, shape.ranks)),
        blocks_(std::min(exchange.experts, groups.cluster().spec().gpu.sms)),
        pattern_(groups.route([&](const Group& group, const Islands& islands, Router& router) {
          send_copies(exchange, group, islands, router);
        })) {
    library += "_" + key.op;
    key = exchange_key(exchange, shape);
  }

  std::vector<CostLine> lines(const Tuning& t) const override {
    const double bytes = key.unit_bytes;
    const double doublings = std::max(0.0, std::log2(shape.islands) - 1);
    double latency_us = t.launch_us + t.first_copy_us * copies_ +
                        (t.expert_ns * key.experts + bytes / t.first_token_gb_s) * 1e-3;
    if (shape.islands > 1) {
      latency_us += t.net_us + t.net_doubling_us * doublings + in_us(pattern_.latency);
    }
    latency_us = t.links.delayed(latency_us, shape.islands == 1, shape.islands > 1);
    const double net = std::min(1.0, t.net_efficiency * std::pow(t.net_doubling_factor, doublings));
    const double wire =
        bytes * pattern_.seconds_per_unit(tier_efficiencies(t, shape, t.link_efficiency, net));
    const double token_ns = overlapped({wire * 1e9, copies_ * (t.copy_ns + bytes / t.copy_gb_s),
                                        t.token_ns + bytes / t.token_gb_s, t.block_ns / blocks_});
    return {{"exchange", latency_us * 1e-6, token_ns * 1e-9, wire, &pattern_}};
  }

 private:
  double copies_;  ///< Of one token, to all GPUs.
  int blocks_;
  Pattern pattern_;
};

}  // namespace

SeriesKey exchange_key(const Exchange& exchange, const GroupShape& shape) {
  return {exchange.combine ? "combine" : "dispatch",
          shape.ranks,
          shape.islands,
          shape.siblings,
          exchange.experts,
          exchange.top_k,
          exchange.bytes_per_token.value};
}

std::unique_ptr<CostModel> model_exchange(const Exchange& exchange, const GroupSet& groups) {
  check_pair_count(groups.shape());
  return std::make_unique<ExchangeModel>(exchange, groups);
}

}  // namespace rackcast
