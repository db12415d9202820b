#include <set>

#include "cli/calibrate/options.hpp"
#include "sim/model/weights.hpp"

namespace rackcast::bench {
namespace {

void add_model(const Model& model, int tp, std::set<WeightShape>& shapes) {
  // A GPU's share where a layer's experts lie on one node.
  constexpr int expert_ranks = 8;
  // Types do not change a matrix's sides, and every type is measured.
  const Precisions any;
  const auto add = [&](const std::vector<Matrix>& matrices, int batch) {
    for (const Matrix& matrix : matrices) shapes.insert({matrix.n, matrix.k, batch});
  };
  for (const Mixer& mixer : blocks_of<Mixer>(model.layers)) {
    if (mixer.traits().heads % tp == 0) add(mixer.matrices(model.hidden, any, tp), 1);
  }
  for (const FeedForward& ffn : blocks_of<FeedForward>(model.layers)) {
    add(dense_matrices(ffn, model.hidden, any, tp), 1);
    add(expert_matrices(ffn, model.hidden, any, tp), ceil_div(ffn.experts * tp, expert_ranks));
    add(expert_matrices(ffn, model.hidden, any, tp), 1);
  }
  add({head_matrix(model, any, tp)}, 1);
}

Model model_named(const std::string& name) {
  Value spec(name);
  spec.set_place({.key = "--model"});
  return load_model(spec);
}

}  // namespace

std::vector<WeightShape> shapes_of_models(const std::vector<std::string>& models) {
  std::set<WeightShape> shapes;
  for (const std::string& name : models) {
    const Model model = model_named(name);
    for (const int tp : {1, 2, 4, 8}) add_model(model, tp, shapes);
  }
  return {shapes.begin(), shapes.end()};
}

std::vector<ExchangeShape> exchanges_of_models(const std::vector<std::string>& models) {
  std::set<ExchangeShape> shapes;
  for (const std::string& name : models) {
    const Model model = model_named(name);
    for (const FeedForward& ffn : blocks_of<FeedForward>(model.layers)) {
      if (ffn.experts > 0) shapes.insert({ffn.expert_input(model.hidden), ffn.experts, ffn.top_k});
    }
  }
  return {shapes.begin(), shapes.end()};
}

}  // namespace rackcast::bench
