#include "sim/plan/links.hpp"

#include <algorithm>

namespace rackcast {
namespace {

class LinkSolver {
 public:
  LinkSolver(const Network& network, StageLinks& links) : network_(network), links_(links) {}

  void collective(Channel channel, Collective kind, const std::vector<Group>& groups,
                  std::string_view library = "nccl") {
    if (groups.front().size() > 1) slot(channel) = network_.collective(kind, groups, library);
  }

  void exchange(Channel out, Channel back, ExchangeKind kind, const ExpertShape& experts,
                const std::vector<Group>& groups) {
    const int slots = experts.experts + experts.routing.redundant;
    slot(out) =
        network_.exchange({kind, false, slots, experts.top_k, dispatch_bytes(experts)}, groups);
    slot(back) = network_.exchange(
        {kind, true, slots, experts.top_k, bytes_per_value(Precision::bf16) * experts.hidden},
        groups);
  }

  void experts(const ExpertShape& shape, const Layout& layout, ExpertExchange choice,
               const Group& gpus) {
    const std::vector<Group> peers = groups_of(gpus, layout.ep, layout.expert_tp());
    const bool across = leaves_domain(network_.cluster(), peers);
    if (layout.ep == 1 || choice == ExpertExchange::all_gather ||
        choice == ExpertExchange::cheapest) {
      collective(Channel::stage_gather, Collective::all_gather, {gpus});
      collective(Channel::stage_scatter, Collective::reduce_scatter, {gpus});
      if (layout.ep == 1 || choice == ExpertExchange::all_gather) return;
    }
    const std::vector<Group> sharers = groups_of(gpus, layout.expert_tp(), 1);
    collective(Channel::expert_gather, Collective::all_gather, sharers);
    collective(Channel::expert_scatter, Collective::reduce_scatter, sharers);

    ExchangeKind kind = across ? ExchangeKind::high_throughput : ExchangeKind::nvlink;
    if (choice == ExpertExchange::high_throughput) kind = ExchangeKind::high_throughput;
    if (choice == ExpertExchange::low_latency) kind = ExchangeKind::low_latency;
    if (choice == ExpertExchange::nvlink && across) {
      throw Infeasible(
          "engine.expert_exchange is nvlink, but the experts span more than one scale-up domain");
    }
    exchange(Channel::dispatch, Channel::combine, kind, shape, peers);
    links_.exchange_takes_sms = kind == ExchangeKind::high_throughput;
    if (choice == ExpertExchange::cheapest && across) {
      exchange(Channel::fast_dispatch, Channel::fast_combine, ExchangeKind::low_latency, shape,
               peers);
    }
  }

 private:
  std::optional<Curve>& slot(Channel channel) {
    return links_.curves.at(static_cast<std::size_t>(channel));
  }

  const Network& network_;
  StageLinks& links_;
};

}  // namespace

Bytes dispatch_bytes(const ExpertShape& experts) {
  constexpr Bytes fp8_with_scales{1 + 4.0 / 128};
  switch (experts.weights) {
    case Precision::nvfp4:
      return bytes_per_value(Precision::nvfp4) * experts.hidden;
    case Precision::fp8:
    case Precision::fp8_block:
    case Precision::int8:
    case Precision::mxfp4_a8:
      return fp8_with_scales * experts.hidden;
    default:
      return bytes_per_value(Precision::bf16) * experts.hidden;
  }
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
  LinkSolver solve(network, links);
  const bool exchanges = stage.experts() != nullptr && layout.dp * layout.token_split() > 1;

  const std::vector<Group> tensor = groups_of(gpus, layout.dense_tp(), 1);
  solve.collective(Channel::tensor_reduce, Collective::all_reduce, tensor, engine.kernels);
  solve.collective(Channel::tensor_gather, Collective::all_gather, tensor);
  if (exchanges || engine.tensor_reduce == TensorReduce::scatter_gather) {
    solve.collective(Channel::tensor_scatter, Collective::reduce_scatter, tensor);
  }
  if (exchanges) solve.experts(*stage.experts(), layout, engine.expert_exchange, gpus);

  const std::vector<Group> context = groups_of(gpus, layout.cp, layout.tp);
  solve.collective(Channel::context_all_to_all, Collective::all_to_all, context);
  if (layout.cp_mode != ContextMode::ulysses)
    solve.collective(Channel::context_ring, Collective::send_receive, context);

  if (!next.empty()) {
    std::vector<Group> pairs;
    for (std::size_t rank = 0; rank < gpus.size(); ++rank)
      pairs.push_back({gpus[rank], next[rank]});
    solve.collective(Channel::pipeline_send, Collective::send_receive, pairs);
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
