// The table of the kinds of mixer. A kind is a struct with the members that gqa.hpp explains, and a
// file in sim/plan/mixers/ that gives its kernel calls.
#pragma once

#include <variant>

#include "sim/model/mixers/block_sparse.hpp"
#include "sim/model/mixers/compressed.hpp"
#include "sim/model/mixers/delta.hpp"
#include "sim/model/mixers/gqa.hpp"
#include "sim/model/mixers/kda.hpp"
#include "sim/model/mixers/latent.hpp"
#include "sim/model/mixers/mamba2.hpp"
#include "sim/model/mixers/sparse.hpp"

namespace rackcast {

struct MixerKind {
  /// Where several kinds would take a layer, the later one does.
  std::variant<Gqa, Latent, Sparse, Delta, Kda, Mamba2, BlockSparse, Compressed> value;
};

}  // namespace rackcast
