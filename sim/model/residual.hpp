// What a model does to its residual between blocks, beyond adding each one's output to it.
#pragma once

#include <vector>

#include "base/settings.hpp"
#include "sim/model/matrix.hpp"

namespace rackcast {

/// The defaults are a plain residual. The table says what each setting means.
struct Residual {
  int streams = 1;
  int saved_every = 0;
  int layer_embedding = 0;
  std::vector<int> lookup_layers;
  int lookup_values = 0;

  /// The vectors of the model's width that a token has after so many layers.
  int vectors_after(int layers) const {
    return streams + (saved_every > 0 ? ceil_div(layers, saved_every) : 0);
  }
  /// Those with which a layer adds its own embedding, or its looked-up values. Every rank has them.
  std::vector<Matrix> matrices(int hidden, int layer) const;
  /// The 32-bit weights that mix the streams around one block.
  double mixing_values(int hidden) const {
    return streams > 1 ? 1.0 * streams * hidden * streams * (2 + streams) : 0;
  }

  bool operator==(const Residual&) const = default;
};

const Settings<Residual>& residual_settings();

}  // namespace rackcast
