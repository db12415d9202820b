// Gathers a cluster's settings from presets, files, topology dumps and overrides into one map.
#include <fmt/core.h>

#include <filesystem>
#include <ranges>

#include "base/io/files.hpp"
#include "base/text.hpp"
#include "topologies/cluster_settings.hpp"
#include "topologies/dumps/dump.hpp"
#include "topologies/gpu_identity.hpp"

namespace rackcast {

EmbeddedFolder topology_defaults();
EmbeddedFolder topology_dump_facts();

namespace {

constexpr std::size_t max_preset_depth = 16;

struct ClusterLayer {
  Value map;
  std::optional<DumpedFabric> fabric;  ///< From the file that its `scale_out` names.
};

struct Layers {
  /// Outermost first: the user's map, the file or preset that it overrides, and so on.
  std::vector<ClusterLayer> all;
  std::optional<Dump> dump;  ///< The topology dump at the bottom, if any.
};

Layers peel(const Value& spec, ClusterSpec& cluster) {
  Layers layers;
  Value next = spec;
  for (std::size_t depth = 0; depth < 2 * max_preset_depth; ++depth) {
    if (next.is_map()) {
      next.allow_keys(cluster_keys());
      layers.all.push_back({next});
      if (next.find("preset") == nullptr) return layers;
      next = next.at("preset");
      continue;
    }
    const std::string name = next.is_text() ? next.as_text() : "";
    const std::string path = path_beside(next.place().file, name);
    if (find_embedded(cluster_presets(), lower_case(name)) || !is_file(path)) {
      layers.all.push_back({resolve_preset(next, cluster_presets(), "cluster")});
      cluster.preset = lower_case(name);
      return layers;
    }
    if (Dump dump = read_dump(path, cluster.notes); is_topology_dump(dump)) {
      layers.dump.emplace(std::move(dump));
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

DumpedFabric read_named_fabric(const Value& file, std::vector<std::string>& notes) {
  const std::string path = path_beside(file.place().file, file.as_text());
  if (!is_file(path))
    file.fail("expected a map such as {kind: rail}, a Slurm topology or ibnetdiscover's output");
  return read_dumped_fabric(read_dump(path, notes));
}

/// `layer` with the fabric that its `scale_out` names. Slurm's blocks are the scale-up domains of
/// servers whose domains span nodes.
Value with_fabric(const Value& below, Value layer, DumpedFabric fabric) {
  const Value* domain = below.find_path("scale_up.domain");
  const Value* gpus =
      (layer.find("gpus_per_node") != nullptr ? layer : below).find("gpus_per_node");
  if (!fabric.block_nodes.empty() && domain != nullptr && gpus != nullptr &&
      domain->as_number() > gpus->as_number()) {
    const double size = *fabric.block_nodes.begin() * gpus->as_number();
    if (fabric.block_nodes.size() > 1) {
      layer.at("scale_out")
          .fail(fmt::format(
              "its blocks have from {} to {} nodes, while scale-up domains are equal; list "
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
void lay_over(Value& map, Value layer) {
  layer.erase("preset");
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

Value stack(Value map, const Layers& layers) {
  for (const auto& layer : std::views::reverse(layers.all))
    lay_over(map, layer.fabric ? with_fabric(map, layer.map, *layer.fabric) : layer.map);
  return map;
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
ClusterLayer dumped_layer(const Dump& dump, const Value& overrides, ClusterSpec& cluster) {
  const std::string& path = dump.path;
  const std::optional<DumpedNode> node = read_dumped_node(dump);
  const Value* named = overrides.find("gpu");
  const bool is_given = named != nullptr && is_whole_gpu(*named);
  const auto gpu = is_given ? load_accelerator(*named)
                            : identify_gpu(path, node ? node->parts : std::set<std::string>(),
                                           cluster.unknown_gpu);
  cluster.gpu = gpu.value_or(Accelerator{.name = "unknown"});
  Value map = node ? describe_node(*node, cluster.gpu) : Value::map({{"scale_out", path}});
  const auto note_unless = [&](std::string_view key, std::string_view what) {
    if (map.find_path(key) != nullptr || overrides.find_path(key) != nullptr) return;
    cluster.notes.push_back(
        fmt::format("{} does not show {}, so `{}` is that of this GPU's usual server",
                    file_name(path), what, key));
  };
  if (node && gpu) note_unless("scale_up", "how the GPUs are joined");
  if (node && gpu && node->nics != 0) note_unless("nics.bandwidth", "how fast the NICs are");
  if (gpu && !is_given) map.set("gpu", gpu->preset);
  if (!gpu && node && node->links > 0) map.set_path("scale_out.kind", "rail");
  if (!gpu && map.find("scale_up") == nullptr)
    map.set("scale_up", Value::map({{"kind", "pcie"},
                                    {"bandwidth", cluster_defaults().at("host").at("bandwidth")}}));
  map.set("name", std::filesystem::path(path).stem().string());
  map.set_place({path});
  return {map, node ? std::nullopt : std::optional(read_dumped_fabric(dump))};
}

}  // namespace

std::optional<Value> usual_server(const Accelerator& gpu) {
  for (const EmbeddedFile& preset : cluster_presets()) {
    Value server = resolve_preset(preset.name, cluster_presets(), "cluster");
    server.erase("name");
    if (server.at("gpu").as_text() == gpu.preset) return server;
  }
  return std::nullopt;
}

const Value& cluster_defaults() {
  return topology_defaults().front().document("cluster defaults").at("cluster");
}

const Value& dump_facts() { return topology_dump_facts().front().document("dump facts"); }

Value resolve_cluster(const Value& spec, ClusterSpec& cluster) {
  Layers layers = peel(spec, cluster);
  std::vector<std::string> fabric_notes;
  for (ClusterLayer& layer : layers.all) {
    if (const Value& file = layer.map.or_null("scale_out"); file.is_text())
      layer.fabric = read_named_fabric(file, fabric_notes);
  }
  if (layers.dump)
    layers.all.push_back(dumped_layer(*layers.dump, stack(Value::map(), layers), cluster));
  cluster.notes.insert(cluster.notes.end(), fabric_notes.begin(), fabric_notes.end());
  const Value given = stack(Value::map(), layers);
  if (cluster.unknown_gpu.empty()) {
    if (given.find("gpu") == nullptr)
      given.fail("a cluster needs a `gpu` or a `preset`, as in {preset: hgx-h200, nodes: 2}");
    cluster.gpu = load_accelerator(given.at("gpu"));
  }

  Value bottom = cluster_defaults();
  const bool joined = given.find_path("scale_up.bandwidth") != nullptr;
  // Whatever a dump or a bare `gpu` leaves out is that of the server which usually carries it.
  const bool incomplete = !joined || layers.dump;
  if (const auto server = incomplete ? usual_server(cluster.gpu) : std::nullopt) {
    lay_over(bottom, *server);
    bottom.erase("gpu");
  } else if (!joined) {
    const Value* gpus = given.find("gpus_per_node");
    if (gpus == nullptr || gpus->as_number() != 1) {
      given.fail(
          fmt::format("say how the {} GPUs are joined, as in scale_up: {{kind: switch, "
                      "bandwidth: 450 GB/s}}",
                      cluster.gpu.name));
    }
    bottom.set("scale_up", Value::map({{"bandwidth", bottom.at("host").at("bandwidth")}}));
  }
  return stack(std::move(bottom), layers);
}

}  // namespace rackcast
