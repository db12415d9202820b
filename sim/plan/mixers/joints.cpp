#include "sim/plan/mixers/joints.hpp"

namespace rackcast {
namespace {

JointGroup stream_mixing(const Residual& residual, const Stage& stage) {
  constexpr Bytes weight{4};
  return {
      {.count = stage.blocks, .small = {.main_launches = 2}},
      [hidden = stage.hidden, streams = residual.streams](const KernelModel& kernels, int tokens) {
        return hyper_connection_time(kernels, hidden, streams, tokens);
      },
      weight * residual.mixing_values(stage.hidden)};
}

/// One kernel reads the saved residuals and the running one, and writes their blend.
JointGroup saved_blending(const Residual& residual, const Stage& stage) {
  double vectors = 0;
  for (int layer = stage.first_layer; layer < stage.first_layer + stage.layers; ++layer)
    vectors += residual.vectors_after(layer + 1) + 1;
  return {{.count = stage.blocks,
           .small = {.kernels = 1, .values = vectors / stage.layers * stage.hidden}}};
}

}  // namespace

void add_joints(const Model& model, const Layout& layout, Stage& stage) {
  const Residual& residual = model.residual;
  const int end = stage.first_layer + stage.layers;
  stage.residual_values = stage.hidden * residual.vectors_after(end);
  if (residual.streams > 1) stage.joints.push_back(stream_mixing(residual, stage));
  if (residual.saved_every > 0) stage.joints.push_back(saved_blending(residual, stage));
  // A layer's look-up, its gate and the sum. Layers with as many matrices have the same ones.
  const Bytes table = bytes_per_value(Precision::bf16) * residual.layer_embedding *
                      ceil_div(model.vocabulary, layout.dense_tp());
  for (int layer = stage.first_layer; layer < end; ++layer) {
    std::vector<Matrix> matrices = residual.matrices(stage.hidden, layer);
    if (matrices.empty()) continue;
    if (stage.joints.empty() || stage.joints.back().matrices.size() != matrices.size()) {
      const SmallWork small{.kernels = 3, .values = 3.0 * stage.hidden * residual.streams};
      stage.joints.push_back({{0, std::move(matrices), small}, {}, table});
    }
    ++stage.joints.back().count;
  }
}

}  // namespace rackcast
