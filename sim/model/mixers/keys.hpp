// What the kinds of mixer read: a layer's keys in a model file, and in a Hugging Face config.
#pragma once

#include <set>
#include <string>

#include "base/settings.hpp"
#include "sim/model/mixer.hpp"

namespace rackcast {

inline constexpr int most_heads = 1 << 14;
inline constexpr int most_context = 1'000'000'000;

/// The keys of one entry of a model's `pattern`, over the model's own.
struct LayerKeys {
  Value map;
  int hidden = 0;
  std::set<std::string_view> used;  ///< Any other is a mistake, unless another layer uses it.

  template <typename T>
  T read(const Settings<T>& table) {
    used.insert(table.keys().begin(), table.keys().end());
    return table.read_among(map);
  }
};

/// One layer of a Hugging Face config, on its way to an entry of `pattern`.
struct ConfigLayer {
  const Value& config;
  std::string type;  ///< In the words of `layer_types`.
  Value entry = Value::map();

  bool is_softmax_attention() const {
    return type == "full_attention" || type == "sliding_attention" || type == "chunked_attention";
  }
  /// Copies keep their places, so a bad value is reported where it stands in the config.
  void required(std::string_view name, std::string_view key) { entry.set(key, config.at(name)); }
  void optional(std::string_view name, std::string_view key) {
    if (config.find(name) != nullptr) required(name, key);
  }
};

/// Heads that share their keys and values in equal groups.
struct GroupedHeads {
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;

  template <typename Kind>
  static Settings<Kind> settings() {
    using namespace setting;
    return {{"heads", &Kind::heads, whole(1, most_heads), "Query heads", required},
            {"kv_heads", &Kind::kv_heads, whole(1, most_heads), "Key and value heads"},
            {"head_dim", &Kind::head_dim, whole(1, most_heads), "Width of a head"}};
  }
  /// Fills in the defaults, and refuses unequal groups.
  void complete(LayerKeys& keys);

  bool operator==(const GroupedHeads&) const = default;
};

/// The kind is the one that `attention` names, or else the one that the keys imply.
Mixer read_mixer(LayerKeys& keys);
Value describe(const Mixer& mixer);
/// The schemas of the keys of all kinds, by key.
Value mixer_key_schemas();
/// False where no kind knows a layer of this type.
bool translate_mixer(ConfigLayer& layer);

}  // namespace rackcast
