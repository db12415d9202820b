// Which layouts a model allows.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "sim/plan/deployment.hpp"

namespace rackcast {
namespace {

bool splits_heads(const MixerTraits& mixer, int ways) {
  return mixer.heads % ways == 0 && mixer.head_groups % ways == 0 &&
         (mixer.kv_heads % ways == 0 || ways % mixer.kv_heads == 0);
}

std::optional<LayoutFault> block_fault(const Layout& layout, const Mixer& block) {
  const MixerTraits mixer = block.traits();
  if (!splits_heads(mixer, layout.tp)) {
    std::vector<int> even;
    for (int tp = 1; tp <= mixer.heads; ++tp) {
      if (splits_heads(mixer, tp)) even.push_back(tp);
    }
    return LayoutFault{
        "tp",
        fmt::format("tp {} does not split the model's {} attention heads{} evenly; use one of {}",
                    layout.tp, mixer.heads,
                    mixer.head_groups > 0 ? fmt::format(" in {} groups", mixer.head_groups) : "",
                    fmt::join(even, ", "))};
  }
  if (mixer.borrows_cache && layout.pp > 1)
    return LayoutFault{"pp",
                       "this model's layers read each other's caches, which is not modelled across "
                       "stages; leave pp at 1"};
  const bool by_head = layout.cp_mode != ContextMode::ring || mixer.recurrent;
  if (by_head && mixer.heads % (layout.tp * layout.cp) != 0) {
    return LayoutFault{
        "cp", fmt::format("tp x cp is {}, which does not divide the model's {} attention heads",
                          layout.tp * layout.cp, mixer.heads)};
  }
  return std::nullopt;
}

std::optional<LayoutFault> block_fault(const Layout& layout, const FeedForward& ffn) {
  if (ffn.experts == 0) return std::nullopt;
  const int slots = ffn.experts + layout.redundant_experts;
  if (layout.stage_gpus() % layout.ep != 0) {
    return LayoutFault{
        "ep",
        fmt::format("ep {} must divide dp x cp x tp, which is {}; raise dp or tp, or lower ep",
                    layout.ep, layout.stage_gpus())};
  }
  if (slots % layout.ep != 0) {
    return LayoutFault{
        "ep",
        fmt::format("ep {} does not divide the {} experts; `redundant_experts: {}` would make it",
                    layout.ep, slots, round_up(slots, layout.ep) - ffn.experts)};
  }
  if (layout.expert_tp() > ffn.expert_hidden) {
    return LayoutFault{"ep", fmt::format("an expert {} wide cannot be split over {} GPUs; raise ep",
                                         ffn.expert_hidden, layout.expert_tp())};
  }
  if (!layout.routing || layout.routing->kind != Routing::Kind::counts) return std::nullopt;
  const std::vector<double>& counts = layout.routing->counts;
  const auto used = std::ranges::count_if(counts, [](double count) { return count > 0; });
  if (std::ssize(counts) == ffn.experts && used >= ffn.top_k) return std::nullopt;
  return LayoutFault{
      "expert_routing",
      fmt::format("needs a count for each of the {} experts, at least {} of them above 0",
                  ffn.experts, ffn.top_k)};
}

}  // namespace

std::optional<LayoutFault> find_fault(const Layout& layout, const Model& model) {
  const auto layers = std::ssize(model.layers);
  if (layout.pp > layers) {
    return LayoutFault{"pp",
                       fmt::format("pp {} is more than the model's {} layers", layout.pp, layers)};
  }
  if (layout.tp % layout.dcp != 0) {
    return LayoutFault{"dcp",
                       fmt::format("dcp {} must divide tp, which is {}, as it uses the same GPUs",
                                   layout.dcp, layout.tp)};
  }
  if (layout.dcp > 1 && layout.cp > 1)
    return LayoutFault{"dcp", "cp already splits each sequence's cache; give cp or dcp, not both"};
  const std::vector<int>& stages = layout.stage_layers;
  if (!stages.empty() &&
      (std::ssize(stages) != layout.pp ||
       std::accumulate(stages.begin(), stages.end(), std::int64_t{0}) != layers)) {
    return LayoutFault{"stage_layers", fmt::format("needs {} counts (pp) that add up to {} layers",
                                                   layout.pp, layers)};
  }
  const auto fault_of = [&](const auto& block) { return block_fault(layout, block); };
  for (const Layer& layer : model.layers) {
    for (const Block& block : layer.blocks) {
      if (auto fault = std::visit(fault_of, block)) return fault;
    }
  }
  if (layout.ep > 1 && !has_routed_experts(model))
    return LayoutFault{"ep", fmt::format("{} has no routed experts; leave ep at 1", model.name)};
  return std::nullopt;
}

std::vector<Layout> valid_layouts(const Model& model, int max_gpus, const DegreeChoices& choices) {
  std::vector<Layout> layouts{Layout{}};
  const auto multiply = [&](int Layout::*degree, const std::vector<int>& listed,
                            const auto& usual) {
    std::vector<Layout> product;
    for (const Layout& partial : layouts) {
      std::vector<int> values = listed.empty() ? usual(partial) : listed;
      values.erase(std::unique(values.begin(), values.end()), values.end());
      for (const int value : values) {
        Layout layout = partial;
        layout.*degree = value;
        if (layout.replica_gpus() <= max_gpus) product.push_back(layout);
      }
    }
    layouts = std::move(product);
  };
  const auto powers = [&](const Layout& /*partial*/) {
    std::vector<int> values;
    for (int power = 1; power <= max_gpus; power *= 2) values.push_back(power);
    return values;
  };
  multiply(&Layout::tp, choices.tp, powers);
  multiply(&Layout::pp, choices.pp, powers);
  multiply(&Layout::cp, choices.cp, powers);
  // Without experts, data-parallel ranks are just more replicas.
  if (has_routed_experts(model)) {
    multiply(&Layout::dp, choices.dp, powers);
    multiply(&Layout::ep, choices.ep, [](const Layout& partial) {
      return std::vector{partial.stage_gpus(), 1};
    });
  }
  int kv_heads = 1;
  for (const Mixer& mixer : blocks_of<Mixer>(model.layers)) {
    if (!mixer.traits().recurrent) kv_heads = std::max(kv_heads, mixer.traits().kv_heads);
  }
  multiply(&Layout::dcp, choices.dcp, [&](const Layout& partial) {
    return std::vector{1, std::max(1, partial.tp / kv_heads)};
  });

  for (Layout& layout : std::exchange(layouts, {})) {
    for (const ContextMode mode : {ContextMode::ring, ContextMode::helix}) {
      layout.cp_mode = mode;
      if ((mode == ContextMode::ring || layout.cp > 1) && !find_fault(layout, model))
        layouts.push_back(layout);
    }
  }
  std::ranges::stable_sort(layouts, {}, [](const Layout& layout) {
    return std::tuple(layout.replica_gpus(), layout.cp, layout.pp, layout.dp, layout.dcp);
  });
  return layouts;
}

}  // namespace rackcast
