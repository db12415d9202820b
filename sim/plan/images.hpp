// What a vision tower asks of one GPU, for the images that a workload's requests carry.
#pragma once

#include "sim/plan/stage.hpp"

namespace rackcast {

/// The images of one request.
struct ImageLoad {
  int count = 0;
  int tokens = 0;  ///< That each adds to the prompt.
};

struct ImageWork {
  /// `step_tokens` bounds the tokens of the images that one step takes.
  ImageWork(const Model& model, ImageLoad of_request, int ways, int step_tokens);

  ImageLoad load;
  int patches = 0;   ///< Of one image.
  int per_step = 1;  ///< The most images.
  int tp = 1;        ///< 1 where the tower's heads do not divide, so that each GPU runs it whole.
  Stage layers;      ///< With a row for each patch.
  Stage mergers;     ///< With a row for each token.
  int attention_layers = 0;
  EncoderShape attention;
  Bytes embedding;        ///< Of one image.
  Bytes activations;      ///< The peak of a full step.
  bool runs_here = true;  ///< False in a pool that an encode pool sends its embeddings.

  /// A GPU's activations, given those of its text. The tower and the layers run in turn, while the
  /// embeddings wait.
  Bytes beside(Bytes text) const {
    return std::max(text, runs_here ? activations : Bytes()) + embedding * per_step;
  }
};

}  // namespace rackcast
