#include "sim/model/residual.hpp"

#include <algorithm>

#include "sim/model/mixer.hpp"

namespace rackcast {

std::vector<Matrix> Residual::matrices(int hidden, int layer) const {
  std::vector<Matrix> all;
  if (layer_embedding > 0) {
    all.push_back({"layer_embedding_in", 2 * std::int64_t{layer_embedding}, hidden});
    all.push_back({"layer_embedding_out", hidden, layer_embedding});
  }
  // A key for each stream, and one value.
  if (lookup_values > 0 && std::ranges::count(lookup_layers, layer) > 0)
    all.push_back({"lookup", std::int64_t{hidden} * (streams + 1), lookup_values});
  return all;
}

const Settings<Residual>& residual_settings() {
  using namespace setting;
  static const Settings<Residual> table{
      {"streams", &Residual::streams, whole(1, 64), "Of hyper-connections", omit_default},
      {"saved_every", &Residual::saved_every, whole(0, most_layers),
       "A residual is saved after so many layers, and each block blends those saved", omit_default},
      {"layer_embedding", &Residual::layer_embedding, whole(0, most_width),
       "Width of each layer's own embedding of a token", omit_default},
      {"lookup_layers", &Residual::lookup_layers, list_of(whole(0, most_layers - 1)),
       "Layers that look up n-grams in host memory, counted from 0", omit_default},
      {"lookup_values", &Residual::lookup_values, whole(0, most_width),
       "Values that each of them fetches for a token", omit_default}};
  return table;
}

}  // namespace rackcast
