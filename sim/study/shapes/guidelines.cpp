#include "sim/study/shapes/guidelines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "sim/study/shapes/design.hpp"

namespace rackcast {
namespace {

ShapeChange redesign(const System& system, const Dimensions& dimensions) {
  const Dimensions now = dimensions_of(system.model);
  std::vector<std::string> texts;
  for (const auto& [name, member] : dimension_keys) {
    if (now.*member != dimensions.*member)
      texts.push_back(fmt::format("{} {} to {}", name, now.*member, dimensions.*member));
  }
  ShapeChange change{join(texts, ", "), system};
  change.system.model = with_dimensions(system.model, dimensions);
  change.system.precisions = system.precisions.at_depth(now.layers, dimensions.layers);
  if (now.layers != dimensions.layers) cut_by_cost(change.system);
  return change;
}

/// Adds the design with these dimensions and the model's parameter counts, where there is one.
void add_equal_size(const System& system, const Dimensions& dimensions, ShapeConcern& concern) {
  const auto filled = fill_budget(system.model, dimensions, budget_of(system.model),
                                  shard_counts(system.deployment));
  if (filled && *filled != dimensions_of(system.model))
    concern.changes.push_back(redesign(system, *filled));
}

/// Aligned widths near `hidden`, since only some let the feed-forward width land on the budget.
void add_widths_near(const System& system, const Dimensions& dimensions, double hidden,
                     ShapeConcern& concern) {
  constexpr int unit = 2 * tile_multiple;
  for (const int offset : {-unit, 0, unit}) {
    const int width = nearest_multiple(hidden, unit) + offset;
    if (width > 0)
      add_equal_size(system, with_width(dimensions, width, shard_counts(system.deployment)),
                     concern);
  }
}

ShapeCheck check_squareness(const System& system, const LinearLayers& /*layers*/) {
  // Published dense models have feed-forward blocks 2.5 to 5.5 times as wide as the model.
  constexpr double usual_ratio = 3.5;
  constexpr double least_ratio = 1;
  constexpr double most_ratio = 6;
  constexpr int least_expert_width = 1024;
  const Dimensions now = dimensions_of(system.model);
  if (now.experts > 0) {
    if (now.expert_hidden >= least_expert_width) return ShapeConcerns{};
    ShapeConcern concern{"experts.down",
                         fmt::format("experts are only {} wide, so K is small", now.expert_hidden)};
    for (const int merged : {2, 4}) {
      if (now.top_k % merged != 0 || now.experts % merged != 0) continue;
      Dimensions fewer = now;
      fewer.experts /= merged;
      fewer.top_k /= merged;
      fewer.expert_hidden *= merged;
      concern.changes.push_back(redesign(system, fewer));
    }
    return ShapeConcerns{concern};
  }
  const double ratio = 1.0 * now.ffn_hidden / now.hidden;
  if (ratio >= least_ratio && ratio <= most_ratio) return ShapeConcerns{};
  ShapeConcern concern{"ffn.gate_up, ffn.down",
                       fmt::format("{} x {} is far from square", now.hidden, now.ffn_hidden)};
  // A layer has about 3 h f feed-forward and 2.5 h h attention parameters.
  add_widths_near(system, now, now.hidden * std::sqrt((3 * ratio + 2.5) / (3 * usual_ratio + 2.5)),
                  concern);
  return ShapeConcerns{concern};
}

/// A size that may be misaligned. It is a mixer's unless one of the two fields finds it.
struct AlignedSize {
  std::string_view key;
  std::string_view layers;
  int unit;  ///< On one GPU.
  int ShardCounts::*split = nullptr;
  int Model::*of_model = nullptr;
  int* (*of_ffn)(FeedForward&) = nullptr;

  /// Replaces each such size of the model with what `change` gives for it.
  void apply(Model& model, const auto& change) const {
    if (of_model != nullptr) {
      model.*of_model = change(model.*of_model);
    } else if (of_ffn != nullptr) {
      change_blocks<FeedForward>(model.layers, [&](FeedForward& ffn) {
        if (int* size = of_ffn(ffn)) *size = change(*size);
      });
    } else {
      change_blocks<Mixer>(model.layers, [&](Mixer& mixer) {
        if (const int now = mixer.size(key), size = change(now); size != now)
          mixer = mixer.with_size(key, size);
      });
    }
  }
};

constexpr std::array<AlignedSize, 8> aligned_sizes{{
    {"hidden", "every linear layer", tile_multiple, nullptr, &Model::hidden},
    {"vocabulary", "head", tile_multiple, &ShardCounts::dense, &Model::vocabulary},
    {"ffn_hidden", "ffn.gate_up, ffn.down", tile_multiple, &ShardCounts::dense, nullptr,
     [](FeedForward& ffn) { return ffn.experts == 0 ? &ffn.hidden : nullptr; }},
    {"shared_hidden", "shared.gate_up, shared.down", tile_multiple, &ShardCounts::dense, nullptr,
     [](FeedForward& ffn) { return ffn.experts > 0 ? &ffn.hidden : nullptr; }},
    {"expert_hidden", "experts.gate_up, experts.down", tile_multiple, &ShardCounts::expert_width,
     nullptr, [](FeedForward& ffn) { return &ffn.expert_hidden; }},
    {"head_dim", "attention.qkv, attention.out", tile_multiple / 2},
    {"q_rank", "attention.q_kv_down, attention.q_up", tile_multiple},
    {"kv_rank", "attention.q_kv_down, attention.kv_up", tile_multiple},
}};

ShapeChange resize(System system, const AlignedSize& size, int from, int to) {
  size.apply(system.model, [&](int value) { return value == from ? to : value; });
  return {fmt::format("{} {} to {}", size.key, from, to), std::move(system)};
}

std::optional<ShapeConcern> misalignment(const System& system, const AlignedSize& size, int value) {
  constexpr int vector_width = 8;
  constexpr double telling_padding = 0.02;
  const int ways = size.split != nullptr ? shard_counts(system.deployment).*size.split : 1;
  const int unit = size.unit * ways;
  if (value % unit == 0) return std::nullopt;
  const int padded = round_up(value, unit);
  const bool loses_vectors = value % (vector_width * ways) != 0;
  const bool vocabulary = size.of_model == &Model::vocabulary;
  ShapeConcern concern{std::string(size.layers),
                       fmt::format("{} {}{} is no multiple of {}", size.key, value,
                                   ways > 1 ? fmt::format(" over {} GPUs", ways) : "", size.unit),
                       {resize(system, size, value, padded)},
                       loses_vectors || (!vocabulary && padded > value * (1 + telling_padding))};
  if (loses_vectors)
    concern.problem += "; real kernels also lose vector loads, so the gain is a lower bound";
  if (padded % (2 * unit) != 0)
    concern.changes.push_back(resize(system, size, value, padded + unit));
  // A vocabulary cannot lose tokens.
  if (padded > unit && !vocabulary)
    concern.changes.push_back(resize(system, size, value, padded - unit));
  return concern;
}

ShapeCheck check_alignment(const System& system, const LinearLayers& /*layers*/) {
  constexpr std::size_t most_values = 4;
  ShapeConcerns concerns;
  Model model = system.model;
  for (const AlignedSize& size : aligned_sizes) {
    std::vector<int> seen;
    size.apply(model, [&](int value) {
      if (seen.size() == most_values || std::ranges::count(seen, value) > 0) return value;
      seen.push_back(value);
      if (auto concern = misalignment(system, size, value)) concerns.push_back(std::move(*concern));
      return value;
    });
  }
  return concerns;
}

ShapeCheck check_depth(const System& system, const LinearLayers& /*layers*/) {
  // Width over depth is 80 to 130 in Llama 3, DeepSeek-R1 and gpt-oss.
  constexpr double least_aspect = 64;
  constexpr double usual_aspect = 100;
  const Dimensions now = dimensions_of(system.model);
  const double aspect = 1.0 * now.hidden / now.layers;
  if (aspect >= least_aspect) return ShapeConcerns{};
  ShapeConcern concern{"every layer", fmt::format("{} layers of width {} are deep and narrow",
                                                  now.layers, now.hidden)};
  // Parameters go as depth times width squared. Depth is at most halved, since accuracy is unknown.
  const double depth_share = std::max(0.5, std::pow(aspect / usual_aspect, 2.0 / 3));
  Dimensions shallow = now;
  shallow.layers = nearest_multiple(now.layers * depth_share, 2);
  add_widths_near(system, shallow, now.hidden / std::sqrt(depth_share), concern);
  return ShapeConcerns{concern};
}

/// The layer's key in a scenario's `precision`, and the member that it sets.
std::pair<std::string_view, WeightPart> precision_key(const LinearLayer& layer) {
  using Kind = LinearLayer::Kind;
  if (layer.kind == Kind::ffn) return {"dense", &Precisions::dense};
  if (layer.kind == Kind::shared) return {"shared_experts", &Precisions::shared_experts};
  if (layer.kind == Kind::experts) return {"weights", &Precisions::weights};
  if (layer.matrix.role == Matrix::Role::output)
    return {"attention_output", &Precisions::attention_output};
  return {"attention", &Precisions::attention};
}

ShapeCheck check_formats(const System& system, const LinearLayers& layers) {
  constexpr double expensive_share = 0.05;
  const Accelerator& gpu = system.cluster.gpu;
  Precision fastest = Precision::bf16;
  for (const Precision precision : {Precision::fp8, Precision::int8, gpu.four_bits()}) {
    if (gpu.peak(precision) > gpu.peak(fastest)) fastest = precision;
  }
  System changed = system;
  std::vector<std::string> names;
  std::vector<std::string> keys;
  for (const LinearLayer& layer : layers) {
    if (layer.stays_wide() || layer.share < expensive_share ||
        gpu.peak(layer.matrix.precision) >= gpu.peak(fastest))
      continue;
    if (std::ranges::count(names, layer.name) == 0) names.push_back(layer.name);
    const auto [key, member] = precision_key(layer);
    const Precisions before = changed.precisions;
    changed.precisions.set(member, fastest);
    if (member == &Precisions::dense) changed.precisions.set(&Precisions::dense_output, fastest);
    if (changed.precisions != before) keys.push_back(fmt::format("{}: {}", key, name_of(fastest)));
  }
  if (keys.empty()) return ShapeConcerns{};
  return ShapeConcerns{{join(names, ", "),
                        fmt::format("these costly layers do not use {}, the fastest format of {}",
                                    name_of(fastest), gpu.name),
                        {{"precision {" + join(keys, ", ") + "}", changed}}}};
}

ShapeCheck check_stages(const System& system, const LinearLayers& /*layers*/) {
  const Layout& layout =
      std::ranges::max_element(system.deployment.pools, {}, [](const PoolSpec& pool) {
        return pool.layout.pp;
      })->layout;
  if (layout.pp == 1) return std::nullopt;
  const Dimensions now = dimensions_of(system.model);
  ShapeConcern concern{"pipeline stages",
                       fmt::format("{} layers do not make {} equal stages", now.layers, layout.pp)};
  if (!layout.stage_layers.empty()) {
    concern.changes.push_back({"leave out stage_layers, so that stages are cut by cost", system});
    cut_by_cost(concern.changes.back().system);
  }
  if (now.layers % layout.pp != 0) {
    Dimensions even = now;
    even.layers = nearest_multiple(now.layers, layout.pp);
    add_equal_size(system, even, concern);
  }
  // The same layers, dealt out so that every stage gets its share of each kind.
  System dealt = system;
  auto next = dealt.model.layers.begin();
  for (int stage = 0; stage < layout.pp; ++stage) {
    for (int layer = stage; layer < now.layers; layer += layout.pp)
      *next++ = system.model.layers[layer];
  }
  const std::vector<Stage> stages = cut_stages(system.model, system.precisions, layout);
  const bool uneven = std::ranges::any_of(stages, [&](const Stage& stage) {
    const Stage& first = stages.front();
    return stage.mixers.size() != first.mixers.size() || stage.ffn.size() != first.ffn.size() ||
           (!stage.mixers.empty() && stage.mixers.front().mixer != first.mixers.front().mixer);
  });
  if (uneven)
    concern.changes.push_back(
        {"interleave the kinds of layer, so that each stage has the same mix", dealt});
  return ShapeConcerns{concern};
}

}  // namespace

std::span<const Guideline> guidelines() {
  static constexpr std::array<Guideline, 8> all{{
      {"square", "Keep weight matrices near square", check_squareness},
      {"aligned", "Make dimensions multiples of 128 on each GPU", check_alignment},
      {"wide", "Prefer wide to deep", check_depth},
      {"format", "Run costly layers in the fastest format", check_formats},
      {"experts", "Spread experts wide", check_expert_spread},
      {"regular", "Repeat a pattern that balances pipeline stages", check_stages},
      {"separate", "Parallelise attention and FFN separately", check_attention_split},
      {"topology", "Shard along the topology", check_sharding},
  }};
  return all;
}

}  // namespace rackcast
