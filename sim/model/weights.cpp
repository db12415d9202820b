#include "sim/model/weights.hpp"

namespace rackcast {
namespace {

std::vector<Matrix> up_and_down(bool gated, int width, int hidden, Precision precision,
                                Precision output, int tp) {
  if (width == 0) return {};
  const std::int64_t share = share_of(width, tp);
  return {{gated ? "gate_up" : "up", (gated ? 2 : 1) * share, hidden, precision},
          {"down", hidden, share, output, Matrix::Role::output}};
}

double values_in(const std::vector<Matrix>& matrices) {
  double count = 0;
  for (const Matrix& matrix : matrices)
    count += static_cast<double>((matrix.n - matrix.copied_outputs) * matrix.k);
  return count;
}

/// `experts` names the field that counts the routed experts to include.
double matrix_values(const Layer& layer, int hidden, int FeedForward::*experts) {
  double count = 0;
  for (const Block& block : layer.blocks) {
    const auto* ffn = std::get_if<FeedForward>(&block);
    count += ffn == nullptr ? values_in(std::get<Mixer>(block).matrices(hidden, {}, 1))
                            : values_in(dense_matrices(*ffn, hidden, {}, 1)) +
                                  values_in(expert_matrices(*ffn, hidden, {}, 1)) * (ffn->*experts);
  }
  return count;
}

double count_parameters(const Model& model, int FeedForward::*experts) {
  const double norm = model.hidden;
  double count =
      norm * model.vocabulary * (model.tied_embeddings || model.draft_head ? 1 : 2) + norm;
  count += values_in(joining_matrices(model, 1));
  const Residual& residual = model.residual;
  for (int index = 0; const Layer& layer : model.layers) {
    count +=
        (norm + residual.mixing_values(model.hidden)) * static_cast<double>(layer.blocks.size()) +
        matrix_values(layer, model.hidden, experts) +
        values_in(residual.matrices(model.hidden, index++)) +
        1.0 * residual.layer_embedding * model.vocabulary;
  }
  for (const Mixer& mixer : blocks_of<Mixer>(model.layers))
    count += mixer.traits().vector_parameters;
  return count;
}

}  // namespace

std::vector<Matrix> dense_matrices(const FeedForward& ffn, int hidden, const Precisions& precisions,
                                   int tp) {
  std::vector<Matrix> matrices =
      ffn.experts == 0 ? up_and_down(ffn.gated, ffn.hidden, hidden, precisions.dense,
                                     precisions.dense_output, tp)
                       : up_and_down(ffn.gated, ffn.hidden, hidden, precisions.shared_experts,
                                     precisions.shared_experts, tp);
  if (ffn.experts > 0)
    matrices.push_back({"router", ffn.experts, hidden, Precision::bf16, Matrix::Role::router});
  if (ffn.latent > 0) {
    // Checkpoints that quantise routed experts alone leave these as they do the shared ones.
    matrices.push_back({"latent_down", ffn.latent, hidden, precisions.shared_experts});
    matrices.push_back({"latent_up", hidden, ffn.latent, precisions.shared_experts});
  }
  return as_stored(std::move(matrices), precisions);
}

std::vector<Matrix> expert_matrices(const FeedForward& ffn, int hidden,
                                    const Precisions& precisions, int tp) {
  return as_stored(up_and_down(ffn.gated, ffn.expert_hidden, ffn.expert_input(hidden),
                               precisions.weights, precisions.weights, tp),
                   precisions);
}

Matrix head_matrix(const Model& model, const Precisions& precisions, int tp) {
  const Matrix head{"head", share_of(model.vocabulary, tp), model.hidden, precisions.head,
                    Matrix::Role::head};
  return as_stored({head}, precisions).front();
}

std::vector<Matrix> joining_matrices(const Model& model, int tp) {
  if (!model.draft_head) return {};
  constexpr std::int64_t states_read = 3;
  std::vector<Matrix> matrices{{"draft_input", model.hidden, states_read * model.hidden}};
  // Its first projection takes the embedding beside the hidden state, so it is twice as deep.
  if (const auto* mixer = std::get_if<Mixer>(&model.layers.front().blocks.front()))
    matrices.push_back(mixer->matrices(model.hidden, {}, tp).front());
  return matrices;
}

double active_weights(const Layer& layer, int hidden) {
  return matrix_values(layer, hidden, &FeedForward::top_k);
}

Bytes kv_bytes_per_token(const Model& model, Precision kv, int tp) {
  Bytes total;
  for (const Mixer& mixer : blocks_of<Mixer>(model.layers))
    total += token_bytes(mixer.cache(kv, tp));
  return total;
}

double parameters(const Model& model) { return count_parameters(model, &FeedForward::experts); }

double active_parameters(const Model& model) {
  return count_parameters(model, &FeedForward::top_k);
}

}  // namespace rackcast
