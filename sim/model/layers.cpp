#include "sim/model/layers.hpp"

#include <algorithm>
#include <map>

#include "sim/model/mixers/keys.hpp"

namespace rackcast {
namespace {

/// What a layer's own keys say beside its blocks.
struct LayerRun {
  enum class Blocks : std::uint8_t { both, attention, feed_forward };
  int count = 1;
  Blocks blocks = Blocks::both;
  std::vector<int> at;
};

struct LayerSettings {
  Settings<LayerRun> run{
      {"count", &LayerRun::count, setting::whole(1, most_layers), "Layers in this run"},
      {"at", &LayerRun::at, setting::list_of(setting::whole(0, most_layers - 1)),
       "The layers, counted from 0, that this entry replaces in the cycle of the others",
       setting::omit_default},
      {"blocks", &LayerRun::blocks,
       setting::choice<LayerRun::Blocks>({"both", "attention", "feed_forward"}),
       "The layer has both kinds of block, or one alone", setting::omit_default}};
  Setting<FeedForward> gate{"gated", &FeedForward::gated, setting::flag(),
                            "Feed-forward blocks have a gate", setting::omit_default};
  Settings<FeedForward> dense{{"ffn_hidden", &FeedForward::hidden, setting::whole(1, most_width),
                               "Width of a dense block", setting::required},
                              gate};
  Settings<FeedForward> routing{
      {"experts", &FeedForward::experts, setting::whole(0, 1 << 16), "Routed experts"}};
  Settings<FeedForward> routed =
      routing + Settings<FeedForward>{
                    {"expert_hidden", &FeedForward::expert_hidden, setting::whole(1, most_width),
                     "Width of a routed expert", setting::required},
                    {"top_k", &FeedForward::top_k, setting::whole(1, 1 << 16),
                     "Experts for each token", setting::required},
                    {"shared_hidden", &FeedForward::hidden, setting::whole(0, most_width),
                     "Width of the shared experts together", setting::omit_default},
                    {"expert_latent", &FeedForward::latent, setting::whole(0, most_width),
                     "Width of the routed experts' input, where it is not the model's",
                     setting::omit_default},
                    gate};
  /// An entry of `pattern` may hold these, and the model all but `count` and `at`.
  Value schemas = mixer_key_schemas();
  std::vector<std::string_view> keys;

  LayerSettings() {
    for (const Value& table : {run.schema(), dense.schema(), routed.schema()})
      schemas.merge(table.at("properties"));
    for (const Value::Entry& entry : schemas.entries()) keys.emplace_back(entry.key);
  }
};

const LayerSettings& layer_settings() {
  static const LayerSettings tables;
  return tables;
}

FeedForward read_feed_forward(LayerKeys& keys) {
  const int experts = keys.read(layer_settings().routing).experts;
  if (experts == 0) return keys.read(layer_settings().dense);
  keys.map.at("top_k").as_int(1, experts);
  return keys.read(layer_settings().routed);
}

void refuse_unused(const Value& map, const std::set<std::string_view>& used) {
  for (const std::string_view key : layer_settings().keys) {
    const Value* value = map.find(key);
    if (value == nullptr || used.contains(key) || is_from_preset(*value, "model")) continue;
    value->fail(
        "no layer of this model uses this key: it belongs to another kind of layer, or "
        "every entry of 'pattern' sets its own; remove it");
  }
}

Value described_run(const Layer& layer, int count) {
  const LayerSettings& tables = layer_settings();
  LayerRun run{count};
  Value keys = Value::map();
  for (const Block& block : layer.blocks) {
    const auto* ffn = std::get_if<FeedForward>(&block);
    keys.merge(ffn == nullptr ? describe(std::get<Mixer>(block))
                              : (ffn->experts == 0 ? tables.dense : tables.routed).describe(*ffn));
    if (layer.blocks.size() == 1)
      run.blocks = ffn == nullptr ? LayerRun::Blocks::attention : LayerRun::Blocks::feed_forward;
  }
  Value map = tables.run.describe(run);
  map.merge(keys);
  return map;
}

/// Writes leading dense layers as `dense_layers`, and makes them look like the first expert layer.
void describe_dense_start(std::vector<Layer>& layers, Value& model) {
  const std::vector<FeedForward> blocks = blocks_of<FeedForward>(layers);
  if (blocks.size() != layers.size()) return;
  const FeedForward& first = blocks.front();
  const auto other = std::ranges::find_if(blocks, [&](const auto& ffn) { return ffn != first; });
  const auto is_dense = [](const FeedForward& ffn) { return ffn.experts == 0; };
  if (!is_dense(first) || other == blocks.end() || std::any_of(other, blocks.end(), is_dense) ||
      first.gated != other->gated)
    return;
  const std::size_t dense = other - blocks.begin();
  model.set("dense_layers", dense).set("ffn_hidden", first.hidden);
  change_blocks<FeedForward>(std::span(layers).first(dense), [&](auto& ffn) { ffn = *other; });
}

/// The shortest cycle that repeats into `layers`, as runs of equal layers.
std::vector<Value> described_cycle(const std::vector<Layer>& layers) {
  auto cycle_end = layers.begin() + 1;
  while (!std::equal(cycle_end, layers.end(), layers.begin())) ++cycle_end;
  std::vector<Value> runs;
  for (auto run = layers.begin(); run != cycle_end;) {
    const auto next = std::find_if(run, cycle_end, [&](const Layer& l) { return l != *run; });
    runs.push_back(described_run(*run, static_cast<int>(next - run)));
    run = next;
  }
  return runs;
}

/// The first layer as the cycle, and where each other sort of layer stands.
std::vector<Value> described_places(const std::vector<Layer>& layers) {
  std::vector<Layer> sorts;
  std::vector<Value> places;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const auto sort =
        static_cast<std::size_t>(std::ranges::find(sorts, layers[index]) - sorts.begin());
    if (sort == sorts.size()) sorts.push_back(layers[index]);
    places.resize(sorts.size());
    places[sort].push(index);
  }
  std::vector<Value> runs;
  for (std::size_t sort = 0; sort < sorts.size(); ++sort) {
    runs.push_back(described_run(sorts[sort], 1));
    if (sort > 0) runs.back().set("at", places[sort]).erase("count");
  }
  return runs;
}

}  // namespace

Value layer_key_schemas() {
  const Value& of_run = layer_settings().schemas;
  const Value runs = schema::list_of(Settings<Layer>().schema().set("properties", of_run));
  Value keys = Value::map(
      {{"layers", schema::described(schema::ref("number"), "Depth")},
       {"dense_layers", schema::described(schema::ref("number"), "Leading layers without experts")},
       {"pattern", schema::described(runs, "Runs of layers, repeated to the model's depth")}});
  keys.merge(of_run);
  keys.erase("count");
  keys.erase("at");
  return keys;
}

std::vector<Layer> read_layers(const Value& model, int hidden) {
  const std::size_t count = model.at("layers").as_int(1, most_layers);
  const Value uniform = Value::list({Value::map()});
  const Value& pattern = model.find("pattern") != nullptr ? model.at("pattern") : uniform;
  if (pattern.items().empty()) pattern.fail("expected at least one entry, such as {count: 1}");

  Value shared = model;
  shared.erase("pattern");
  std::set<std::string_view> used;
  std::vector<Layer> cycle;
  std::map<std::size_t, Layer> placed;
  for (const Value& entry : pattern.items()) {
    entry.allow_keys(layer_settings().keys);
    LayerKeys keys{shared, hidden};
    for (const auto& [key, value] : entry.entries()) {
      if (!value.is_null()) keys.map.set(key, value);
    }
    const LayerRun run = keys.read(layer_settings().run);
    Layer layer;
    if (run.blocks != LayerRun::Blocks::feed_forward) layer.blocks.emplace_back(read_mixer(keys));
    if (run.blocks != LayerRun::Blocks::attention)
      layer.blocks.emplace_back(read_feed_forward(keys));
    if (entry.find("at") == nullptr) {
      cycle.insert(cycle.end(), std::min<std::size_t>(run.count, count - cycle.size()), layer);
    } else if (const Value* length = entry.find("count")) {
      length->fail("`at` already says which layers these are; keep one");
    }
    for (const int index : run.at) {
      if (!placed.emplace(index, layer).second)
        entry.at("at").fail("layer " + std::to_string(index) + " is listed twice");
    }
    refuse_unused(entry, keys.used);
    std::erase_if(keys.used, [&](std::string_view key) { return entry.find(key) != nullptr; });
    used.merge(keys.used);
  }
  std::vector<Layer> layers(count);
  if (cycle.empty()) pattern.fail("needs an entry without `at`, for the other layers");
  for (std::size_t index = 0; index < count; ++index)
    layers[index] = placed.contains(index) ? placed.at(index) : cycle[index % cycle.size()];
  const std::vector<Mixer> mixers = blocks_of<Mixer>(layers);
  if (mixers.empty()) model.fail("no layer of this model has attention");
  if (mixers.front().traits().borrows_cache)
    model.fail("the first layer with attention has no earlier cache to borrow");

  if (const Value* dense = model.find("dense_layers")) {
    LayerKeys keys{shared, hidden};
    change_blocks<FeedForward>(
        std::span(layers).first(std::min<std::size_t>(dense->as_int(0, most_layers), count)),
        [&](FeedForward& ffn) { ffn = keys.read(layer_settings().dense); });
    used.merge(keys.used);
  }
  refuse_unused(model, used);
  return layers;
}

void describe_layers(std::vector<Layer> layers, Value& model) {
  model.set("layers", layers.size());
  if (layers.empty()) return;
  describe_dense_start(layers, model);
  std::vector<Value> runs = described_cycle(layers);
  constexpr std::size_t most_readable_runs = 8;
  if (runs.size() > most_readable_runs) runs = described_places(layers);
  Value first = runs.front();
  first.erase("count");
  for (const Value::Entry& field : first.entries()) {
    const bool common = std::ranges::all_of(runs, [&](const Value& run) {
      return run.find(field.key) != nullptr && run.at(field.key).as_text() == field.value.as_text();
    });
    if (!common) continue;
    model.set(field.key, field.value);
    for (Value& run : runs) run.erase(field.key);
  }
  if (runs.size() > 1) model.set("pattern", Value::list(std::move(runs)));
}

}  // namespace rackcast
