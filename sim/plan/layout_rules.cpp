// Which layouts a model allows.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "sim/plan/deployment.hpp"

namespace rackcast {
namespace {

bool splits_heads(const MixerTraits& mixer, int ways) {
  return mixer.heads % ways == 0 && (mixer.kv_heads % ways == 0 || ways % mixer.kv_heads == 0);
}

std::string degrees_that(int most, const auto& works) {
  std::vector<std::string> degrees;
  for (int degree = 1; degree <= most; ++degree) {
    if (works(degree)) degrees.push_back(std::to_string(degree));
  }
  return join(degrees, ", ");
}

std::optional<LayoutFault> mixer_fault(const Layout& layout, const MixerTraits& mixer) {
  if (!splits_heads(mixer, layout.tp)) {
    return LayoutFault{
        "tp",
        fmt::format("tp {} does not split the model's {} attention heads evenly; use one of {}",
                    layout.tp, mixer.heads,
                    degrees_that(mixer.heads, [&](int tp) { return splits_heads(mixer, tp); }))};
  }
  const bool by_head = layout.cp_mode != ContextMode::ring || mixer.recurrent;
  if (by_head && mixer.heads % (layout.tp * layout.cp) != 0) {
    return LayoutFault{
        "cp", fmt::format("tp x cp is {}, which does not divide the model's {} attention heads",
                          layout.tp * layout.cp, mixer.heads)};
  }
  return std::nullopt;
}

std::optional<LayoutFault> expert_fault(const Layout& layout, const FeedForward& ffn) {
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
  if (layout.routing && layout.routing->kind == Routing::Kind::counts) {
    const std::vector<double>& counts = layout.routing->counts;
    const auto used = std::ranges::count_if(counts, [](double count) { return count > 0; });
    if (std::ssize(counts) != ffn.experts || used < ffn.top_k) {
      return LayoutFault{
          "expert_routing",
          fmt::format("needs a count for each of the {} experts, at least {} of them above 0",
                      ffn.experts, ffn.top_k)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<LayoutFault> find_fault(const Layout& layout, const Model& model) {
  const auto layers = std::ssize(model.layers);
  if (layout.pp > layers) {
    return LayoutFault{"pp",
                       fmt::format("pp {} is more than the model's {} layers", layout.pp, layers)};
  }
  const std::vector<int>& stages = layout.stage_layers;
  if (!stages.empty() &&
      (std::ssize(stages) != layout.pp ||
       std::accumulate(stages.begin(), stages.end(), std::int64_t{0}) != layers)) {
    return LayoutFault{"stage_layers", fmt::format("needs {} counts (pp) that add up to {} layers",
                                                   layout.pp, layers)};
  }
  bool has_experts = false;
  for (const Layer& layer : model.layers) {
    for (const Block& block : layer.blocks) {
      std::optional<LayoutFault> fault;
      if (const auto* mixer = std::get_if<Mixer>(&block)) {
        fault = mixer_fault(layout, mixer->traits());
      } else if (const auto& ffn = std::get<FeedForward>(block); ffn.experts > 0) {
        has_experts = true;
        fault = expert_fault(layout, ffn);
      }
      if (fault) return fault;
    }
  }
  if (!has_experts && layout.ep > 1) {
    return LayoutFault{"ep", fmt::format("{} has no routed experts; leave ep at 1", model.name)};
  }
  return std::nullopt;
}

std::vector<Layout> valid_layouts(const Model& model, int max_gpus) {
  const bool has_experts = has_routed_experts(model);
  std::vector<Layout> layouts;
  const auto consider = [&](Layout layout) {
    for (const int ep : {layout.stage_gpus(), 1}) {
      layout.ep = ep;
      if (!find_fault(layout, model)) layouts.push_back(layout);
      if (ep == 1) break;
    }
  };
  for (int tp = 1; tp <= max_gpus; tp *= 2) {
    for (int pp = 1; tp * pp <= max_gpus; pp *= 2) {
      for (int cp = 1; tp * pp * cp <= max_gpus; cp *= 2) {
        // Without experts, data-parallel ranks are just more replicas.
        for (int dp = 1; tp * pp * cp * dp <= max_gpus && (dp == 1 || has_experts); dp *= 2) {
          consider({.tp = tp, .pp = pp, .cp = cp, .dp = dp});
          if (cp > 1)
            consider({.tp = tp, .pp = pp, .cp = cp, .dp = dp, .cp_mode = ContextMode::helix});
        }
      }
    }
  }
  std::ranges::stable_sort(layouts, {}, [](const Layout& layout) {
    return std::tuple(layout.replica_gpus(), layout.cp, layout.pp, layout.dp);
  });
  return layouts;
}

}  // namespace rackcast
