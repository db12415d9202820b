#include "sim/model/weights.hpp"

namespace rackcast {
namespace {

std::vector<Matrix> gated_matrices(int width, int hidden, Precision precision, Precision output,
                                   int tp) {
  if (width == 0) return {};
  const std::int64_t share = share_of(width, tp);
  return {{"gate_up", 2 * share, hidden, precision},
          {"down", hidden, share, output, Matrix::Role::output}};
}

double values_in(const std::vector<Matrix>& matrices) {
  double count = 0;
  for (const Matrix& matrix : matrices) count += static_cast<double>(matrix.n * matrix.k);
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
  for (const Layer& layer : model.layers) {
    count += norm * static_cast<double>(layer.blocks.size()) +
             matrix_values(layer, model.hidden, experts);
  }
  for (const Mixer& mixer : blocks_of<Mixer>(model.layers))
    count += mixer.traits().vector_parameters;
  return count;
}

}  // namespace

std::vector<Matrix> dense_matrices(const FeedForward& ffn, int hidden, const Precisions& precisions,
                                   int tp) {
  std::vector<Matrix> matrices =
      ffn.experts == 0
          ? gated_matrices(ffn.hidden, hidden, precisions.dense, precisions.dense_output, tp)
          : gated_matrices(ffn.hidden, hidden, precisions.shared_experts, precisions.shared_experts,
                           tp);
  if (ffn.experts > 0)
    matrices.push_back({"router", ffn.experts, hidden, Precision::bf16, Matrix::Role::router});
  return as_stored(std::move(matrices), precisions);
}

std::vector<Matrix> expert_matrices(const FeedForward& ffn, int hidden,
                                    const Precisions& precisions, int tp) {
  return as_stored(
      gated_matrices(ffn.expert_hidden, hidden, precisions.weights, precisions.weights, tp),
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
