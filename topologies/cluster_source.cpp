#include "topologies/cluster_source.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/document.hpp"
#include "base/io/files.hpp"
#include "base/text.hpp"
#include "topologies/dumps/dump.hpp"
#include "topologies/gpu_identity.hpp"

namespace rackcast {

EmbeddedFolder topology_defaults();
EmbeddedFolder topology_dump_facts();

namespace {

constexpr std::size_t max_preset_depth = 16;

/// Outermost first: the user's map, the file or preset that it overrides, and so on.
struct Layers {
  std::vector<Value> maps;
  std::string preset;
  std::string dump;  ///< The path of the topology dump at the bottom, if any.
};

Layers peel(const Value& spec) {
  Layers layers;
  Value next = spec;
  for (std::size_t depth = 0; depth < 2 * max_preset_depth; ++depth) {
    if (next.is_map()) {
      layers.maps.push_back(next);
      const Value* below = layers.maps.back().find("preset");
      if (below == nullptr) return layers;
      next = *below;
      continue;
    }
    const std::string name = next.is_text() ? next.as_text() : "";
    const std::string path = path_beside(next.place().file, name);
    if (find_embedded(cluster_presets(), lower_case(name)) || !is_file(path)) {
      layers.maps.push_back(resolve_preset(next, cluster_presets(), "cluster"));
      layers.preset = lower_case(name);
      return layers;
    }
    if (is_topology_dump(path)) {
      layers.dump = path;
      return layers;
    }
    next = load_document(path);
    if (!next.is_map()) {
      throw InputError(
          {path},
          "expected a cluster's map, NCCL topology XML, a Slurm topology, or the output "
          "of `nvidia-smi topo -m`, `rocm-smi --showtopo` or ibnetdiscover");
    }
    if (next.find("name") == nullptr) next.set("name", std::filesystem::path(path).stem().string());
  }
  spec.fail("cluster files name each other as presets without end; end the chain at a preset");
}

/// A preset or a whole datasheet replaces the GPU below; `gpu: {memory: 96 GB}` only changes it.
bool is_whole_gpu(const Value& gpu) {
  const auto has = [&](std::string_view key) { return gpu.find(key) != nullptr; };
  return !gpu.is_map() || has("preset") ||
         (has("memory") && has("memory_bandwidth") && has("peak"));
}

/// `layer` with the fabric that its `scale_out` names. Slurm's blocks are the scale-up domains of
/// servers whose domains span nodes.
Value with_fabric(const Value& below, Value layer, std::vector<std::string>& notes) {
  const Value file = layer.at("scale_out");
  const std::string path = path_beside(file.place().file, file.as_text());
  if (!is_file(path))
    file.fail("expected a map such as {kind: rail}, a Slurm topology or ibnetdiscover's output");
  DumpedFabric fabric = read_dumped_fabric(path, notes);
  const Value* domain = below.find_path("scale_up.domain");
  const Value* gpus =
      (layer.find("gpus_per_node") != nullptr ? layer : below).find("gpus_per_node");
  if (!fabric.block_nodes.empty() && domain != nullptr && gpus != nullptr &&
      domain->as_number() > gpus->as_number()) {
    const double size = *fabric.block_nodes.begin() * gpus->as_number();
    if (fabric.block_nodes.size() > 1) {
      file.fail(
          fmt::format("its blocks have from {} to {} nodes, while scale-up domains are equal; list "
                      "every rack's nodes, and name the absent ones in dead_nodes",
                      *fabric.block_nodes.begin(), *fabric.block_nodes.rbegin()));
    }
    if (size < domain->as_number()) fabric.map.set_path("scale_up.domain", size);
  }
  layer.erase("scale_out");
  fabric.map.merge(layer);
  return fabric.map;
}

/// A section that names its `kind` describes other hardware, so it drops what was particular to
/// the kind below.
void lay_over(Value& map, Value layer, std::vector<std::string>& notes) {
  layer.allow_keys(cluster_keys());
  layer.erase("preset");
  if (layer.or_null("scale_out").is_text()) layer = with_fabric(map, layer, notes);
  const auto drop = [&](std::string_view section, std::initializer_list<std::string_view> keys) {
    if (map.find(section) == nullptr) return;
    Value below = map.at(section);
    for (const std::string_view key : keys) below.erase(key);
    map.set(section, std::move(below));
  };
  const auto changes_kind = [&](const std::string& section) {
    const Value* above = layer.find_path(section + ".kind");
    const Value* below = map.find_path(section + ".kind");
    return above != nullptr && below != nullptr && above->as_text() != below->as_text();
  };
  if (layer.find_path("scale_up.kind") != nullptr) drop("scale_up", {"reduction"});
  if (changes_kind("scale_up")) drop("scale_up", {"domain"});
  if (changes_kind("scale_out")) {
    drop("scale_out", {"tiers", "core_oversubscription", "nodes_per_leaf", "leaves_per_pod",
                       "shape", "bandwidth", "switches", "links"});
  }
  if (layer.find("gpus_per_node") != nullptr || layer.find_path("nics.per_node") != nullptr) {
    drop("host", {"branches"});
  }
  if (const Value* gpu = layer.find("gpu"); gpu != nullptr && map.find("gpu") != nullptr) {
    if (!is_whole_gpu(*gpu)) layer.set("gpu", Value(*gpu).set("preset", map.at("gpu")));
    map.erase("gpu");
  }
  map.merge(layer);
  map.set_place(layer.place());
}

Value stack(Value bottom, const Layers& layers, std::vector<std::string>& notes) {
  for (std::size_t at = layers.maps.size(); at > 0; --at)
    lay_over(bottom, layers.maps[at - 1], notes);
  return bottom;
}

/// The preset that all of a dump's GPUs are; or else nothing, with the reason in `unknown`.
std::optional<Accelerator> identify_gpu(const std::string& path, const std::set<std::string>& parts,
                                        std::string& unknown) {
  std::set<std::string> presets;
  for (const std::string& part : parts) presets.insert(gpu_preset_for(part));
  if (presets.size() == 1 && !presets.contains("")) return load_accelerator(*presets.begin());
  const std::string shown = join(std::vector(parts.begin(), parts.end()), " and ");
  unknown = fmt::format(
      "{} {}; give it with `gpu:`, as in cluster: {{preset: {}, gpu: {}}}", file_name(path),
      parts.empty()      ? "does not say which GPU it shows"
      : parts.size() > 1 ? "shows GPUs of several kinds, " + shown + ", while a cluster has one"
                         : "shows the GPU " + shown + ", which no preset describes",
      file_name(path), parts.size() == 1 ? "DATASHEET.yaml" : "h200");
  return std::nullopt;
}

/// The lowest layer, from a dump. `overrides` are the layers above it.
Value dumped_layer(const std::string& path, const Value& overrides, ClusterSource& source) {
  const std::optional<DumpedNode> node = read_dumped_node(path, source.notes);
  const Value* named = overrides.find("gpu");
  const auto gpu =
      named != nullptr && is_whole_gpu(*named)
          ? load_accelerator(*named)
          : identify_gpu(path, node ? node->parts : std::set<std::string>(), source.unknown_gpu);
  source.gpu = gpu.value_or(Accelerator{.name = "unknown", .architecture = "other"});
  Value map = node ? describe_node(*node, source.gpu) : Value::map({{"scale_out", path}});
  const auto note_unless = [&](std::string_view key, std::string_view what) {
    if (map.find_path(key) != nullptr || overrides.find_path(key) != nullptr) return;
    source.notes.push_back(
        fmt::format("{} does not show {}, so `{}` is that of this GPU's usual server",
                    file_name(path), what, key));
  };
  if (node && gpu) note_unless("scale_up", "how the GPUs are joined");
  if (node && gpu && node->nics != 0) note_unless("nics.bandwidth", "how fast the NICs are");
  if (gpu && (named == nullptr || !is_whole_gpu(*named))) map.set("gpu", gpu->preset);
  if (!gpu && node && node->links > 0) map.set_path("scale_out.kind", "rail");
  if (!gpu && map.find("scale_up") == nullptr)
    map.set(
        "scale_up",
        Value::map({{"kind", "pcie"},
                    {"bandwidth", cluster_defaults().at("cluster").at("host").at("bandwidth")}}));
  map.set("name", std::filesystem::path(path).stem().string());
  map.set_place({path});
  return map;
}

}  // namespace

std::optional<Value> usual_server(const Accelerator& gpu) {
  for (const std::string_view name : names_in(cluster_presets())) {
    Value server = resolve_preset(Value(name), cluster_presets(), "cluster");
    if (server.at("gpu").as_text() != gpu.preset) continue;
    server.erase("name");
    return server;
  }
  return std::nullopt;
}

const Value& cluster_defaults() {
  static const Value defaults = parse_yaml(topology_defaults().front().content, "cluster defaults");
  return defaults;
}

const Value& dump_facts() {
  static const Value facts = parse_yaml(topology_dump_facts().front().content, "dump facts");
  return facts;
}

ClusterSource resolve_cluster(const Value& spec) {
  Layers layers = peel(spec);
  ClusterSource source{.preset = layers.preset};
  std::vector<std::string> repeated_notes;
  if (!layers.dump.empty())
    layers.maps.push_back(
        dumped_layer(layers.dump, stack(Value::map(), layers, repeated_notes), source));
  const Value given = stack(Value::map(), layers, repeated_notes);
  if (source.unknown_gpu.empty()) {
    if (given.find("gpu") == nullptr)
      given.fail("a cluster needs a `gpu` or a `preset`, as in {preset: hgx-h200, nodes: 2}");
    source.gpu = load_accelerator(given.at("gpu"));
  }

  Value bottom = cluster_defaults().at("cluster");
  const bool joined = given.find_path("scale_up.bandwidth") != nullptr;
  // Whatever a dump or a bare `gpu` leaves out is that of the server which usually carries it.
  const bool incomplete = !joined || !layers.dump.empty();
  if (const auto server = incomplete ? usual_server(source.gpu) : std::nullopt) {
    lay_over(bottom, *server, repeated_notes);
    bottom.erase("gpu");
  } else if (!joined) {
    const Value* gpus = given.find("gpus_per_node");
    if (gpus == nullptr || gpus->as_number() != 1) {
      given.fail(
          fmt::format("say how the {} GPUs are joined, as in scale_up: {{kind: switch, "
                      "bandwidth: 450 GB/s}}",
                      source.gpu.name));
    }
    bottom.set("scale_up", Value::map({{"bandwidth", bottom.at("host").at("bandwidth")}}));
  }
  source.map = stack(std::move(bottom), layers, source.notes);
  return source;
}

}  // namespace rackcast
