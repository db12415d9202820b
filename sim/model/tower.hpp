// A vision tower: a transformer that runs once on an image's patches, and makes prompt tokens.
#pragma once

#include <vector>

#include "base/settings.hpp"
#include "sim/model/matrix.hpp"

namespace rackcast {

/// The table says what each setting means.
struct Tower {
  int layers = 0;
  int hidden = 0;
  int heads = 0;
  int head_dim = 0;  ///< 0: `hidden` over `heads`.
  int ffn_hidden = 0;
  bool gated = false;
  int patch = 0;
  int merge = 2;
  int mergers = 1;
  bool pools = false;
  int least_tokens = 1;
  int most_tokens = 1 << 24;

  int head_width() const { return head_dim > 0 ? head_dim : ceil_div(hidden, heads); }
  int patches_per_token() const { return merge * merge; }
  /// Of an image of this size in pixels, once it is scaled into the limits.
  int tokens_of(int width, int height) const;

  /// Of one layer, split `tp` ways. They take a row for each patch.
  std::vector<Matrix> layer_matrices(int tp) const;
  /// Of one merger, which takes a row for each token and gives `text_hidden` values.
  std::vector<Matrix> merger_matrices(int text_hidden, int tp) const;
  double parameters(int text_hidden) const;

  bool operator==(const Tower&) const = default;
};

const Settings<Tower>& tower_settings();

}  // namespace rackcast
