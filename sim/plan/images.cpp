#include "sim/plan/images.hpp"

#include <algorithm>

namespace rackcast {

ImageWork::ImageWork(const Model& model, ImageLoad of_request, int ways, int step_tokens)
    : load(of_request) {
  constexpr Bytes value{2};
  const Tower& tower = model.vision.value();
  patches = load.tokens * tower.patches_per_token();
  per_step = std::max(1, step_tokens / load.tokens);
  tp = tower.heads % ways == 0 ? ways : 1;
  attention_layers = tower.layers;
  attention = {tower.heads / tp, tower.head_width()};
  embedding = value * model.hidden * tower.mergers * load.tokens;

  // Beside its two norms, a layer rotates and rearranges its queries and keys, and has an
  // activation.
  const std::vector<Matrix> matrices = tower.layer_matrices(tp);
  double inner = 0;
  for (const Matrix& matrix : matrices) inner += static_cast<double>(matrix.n);
  layers = {.hidden = tower.hidden, .blocks = 2 * tower.layers};
  layers.joints.push_back(
      {{tower.layers, matrices, {.kernels = 4, .values = 2 * inner, .main_launches = 1}}});
  mergers = {.hidden = model.hidden, .blocks = tower.mergers};
  mergers.joints.push_back(
      {{tower.mergers, tower.merger_matrices(model.hidden, tp), {.kernels = 1}}});
  activations = value * (2.0 * tower.hidden + inner) * patches * per_step;
}

}  // namespace rackcast
