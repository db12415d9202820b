#include "sim/plan/links.hpp"

#include <algorithm>

namespace rackcast {
namespace {

std::optional<Curve> curve_of(const Network& network, Collective kind,
                              const std::vector<Group>& groups, std::string_view library = "nccl") {
  if (groups.front().size() == 1) return std::nullopt;
  return network.collective(kind, groups, library);
}

void solve_expert_links(const Network& network, const ExpertShape& shape, const Layout& layout,
                        ExpertExchange choice, const Group& gpus, StageLinks& links) {
  const bool only_gathers = layout.ep == 1 || choice == ExpertExchange::all_gather;
  if (only_gathers || choice == ExpertExchange::cheapest) {
    links[Channel::stage_gather] = curve_of(network, Collective::all_gather, {gpus});
    links[Channel::stage_scatter] = curve_of(network, Collective::reduce_scatter, {gpus});
  }
  if (only_gathers) return;
  const std::vector<Group> sharers = groups_of(gpus, layout.expert_tp(), 1);
  links[Channel::expert_gather] = curve_of(network, Collective::all_gather, sharers);
  links[Channel::expert_scatter] = curve_of(network, Collective::reduce_scatter, sharers);

  const std::vector<Group> peers = groups_of(gpus, layout.ep, layout.expert_tp());
  const bool across = leaves_domain(network.cluster(), peers);
  if (choice == ExpertExchange::nvlink && across) {
    throw Infeasible(
        "engine.expert_exchange is nvlink, but the experts span more than one scale-up domain");
  }
  const auto exchange = [&](Channel out, Channel back, ExchangeKind kind) {
    const int slots = shape.experts + shape.routing.redundant;
    const Bytes output = bytes_per_value(Precision::bf16) * shape.hidden;
    links[out] = network.exchange({kind, false, slots, shape.top_k, dispatch_bytes(shape)}, peers);
    links[back] = network.exchange({kind, true, slots, shape.top_k, output}, peers);
  };
  ExchangeKind kind = ExchangeKind::nvlink;
  const bool has_both_modes =
      choice == ExpertExchange::deepep || (choice == ExpertExchange::cheapest && across);
  if (has_both_modes || choice == ExpertExchange::high_throughput)
    kind = ExchangeKind::high_throughput;
  if (choice == ExpertExchange::low_latency) kind = ExchangeKind::low_latency;
  exchange(Channel::dispatch, Channel::combine, kind);
  links.exchange_takes_sms = kind == ExchangeKind::high_throughput;
  if (has_both_modes)
    exchange(Channel::fast_dispatch, Channel::fast_combine, ExchangeKind::low_latency);
}

}  // namespace

Bytes dispatch_bytes(const ExpertShape& experts) {
  constexpr Bytes fp8_with_scales{1 + 4.0 / 128};
  const Precision input = activations_of(experts.weights);
  const bool has_8_bits =
      input == Precision::fp8 || input == Precision::fp8_block || input == Precision::int8;
  return (has_8_bits ? fp8_with_scales : bytes_per_value(input)) * experts.hidden;
}

bool leaves_domain(const Cluster& cluster, const std::vector<Group>& groups) {
  return std::ranges::any_of(groups, [&](const Group& group) {
    return std::ranges::any_of(
        group, [&](int gpu) { return cluster.domain_of(gpu) != cluster.domain_of(group.front()); });
  });
}

StageLinks solve_links(const Network& network, const Stage& stage, const Layout& layout,
                       const EngineSettings& engine, const Group& gpus, const Group& next) {
  StageLinks links;
  const std::vector<Group> tensor = groups_of(gpus, layout.dense_tp(), 1);
  links.tensor_leaves_domain = leaves_domain(network.cluster(), tensor);
  links[Channel::tensor_reduce] = curve_of(network, Collective::all_reduce, tensor, engine.kernels);
  links[Channel::tensor_gather] = curve_of(network, Collective::all_gather, tensor);
  if (stage.exchanges > 0 || engine.tensor_reduce == TensorReduce::scatter_gather)
    links[Channel::tensor_scatter] = curve_of(network, Collective::reduce_scatter, tensor);
  if (stage.exchanges > 0)
    solve_expert_links(network, *stage.experts(), layout, engine.expert_exchange, gpus, links);

  const std::vector<Group> context =
      layout.dcp > 1 ? groups_of(gpus, layout.dcp, 1) : groups_of(gpus, layout.cp, layout.tp);
  links[Channel::context_all_to_all] = curve_of(network, Collective::all_to_all, context);
  if (layout.dcp > 1 || layout.cp_copies_cache) {
    links[Channel::context_gather] = curve_of(network, Collective::all_gather, context);
  } else if (layout.cp_mode != ContextMode::ulysses) {
    links[Channel::context_ring] = curve_of(network, Collective::send_receive, context);
  }

  if (!next.empty()) {
    std::vector<Group> pairs;
    for (std::size_t rank = 0; rank < gpus.size(); ++rank)
      pairs.push_back({gpus[rank], next[rank]});
    links[Channel::pipeline_send] = curve_of(network, Collective::send_receive, pairs);
  }
  return links;
}

bool same_times(const StageLinks& a, const StageLinks& b) {
  return std::ranges::equal(a.curves, b.curves, [](const auto& first, const auto& second) {
    if (!first || !second) return !first && !second;
    return std::ranges::all_of(std::array{Bytes(1e3), Bytes(1e6), Bytes(1e9)}, [&](Bytes size) {
      return first->at(size).time == second->at(size).time;
    });
  });
}

}  // namespace rackcast
