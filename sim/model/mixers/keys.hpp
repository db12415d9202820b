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
  int index = 0;
  std::string type;          ///< In the words of `layer_types`.
  Value own = Value::map();  ///< The config's keys that have another value in this layer.
  Value entry = Value::map();

  bool is_softmax_attention() const {
    return type == "full_attention" || type == "sliding_attention" || type == "chunked_attention" ||
           type == "deepseek_sparse_attention";
  }
  const Value* find(std::string_view name) const {
    return own.find(name) != nullptr ? own.find(name) : config.find_path(name);
  }
  const Value& at(std::string_view name) const {
    return find(name) != nullptr ? *find(name) : config.at(name);
  }
  bool is_on(std::string_view name) const { return find(name) != nullptr && at(name).as_bool(); }
  /// The layer's entry in a list with one for each layer, if `map` has such a list.
  const Value* entry_in(const Value& map, std::string_view key) const;
  /// Copies keep their places, so a bad value is reported where it stands in the config.
  void required(std::string_view name, std::string_view key) { entry.set(key, at(name)); }
  void optional(std::string_view name, std::string_view key) {
    if (find(name) != nullptr) required(name, key);
  }
};

bool lists_layer(const Value& list, int index);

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

/// A narrow index key has its scales beside it: 32 bits for 128 values in fp8, and 8 for 32 in fp4.
inline Bytes index_key_bytes(int values, Precision type = Precision::fp8) {
  if (is_wide(type)) return Bytes(2 * values);
  if (bytes_per_value(type) < Bytes(1)) return bytes_per_value(Precision::mxfp4) * values;
  return Bytes(values + 4 * ceil_div(values, 128));
}

/// The kind is the one that `attention` names, or else the one that the keys imply.
Mixer read_mixer(LayerKeys& keys);
Value describe(const Mixer& mixer);
/// The schemas of the keys of all kinds, by key.
Value mixer_key_schemas();
/// False where no kind knows a layer of this type.
bool translate_mixer(ConfigLayer& layer);

}  // namespace rackcast
