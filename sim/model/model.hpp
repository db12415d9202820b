// A language model as a list of layers, and the precisions of its parts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/presets.hpp"
#include "topologies/precision.hpp"

namespace rackcast {

enum class AttentionKind : std::uint8_t { gqa, latent, sparse, delta };

/// Queries and keys may be normalised head by head, or over all heads, which ranks must agree on.
enum class QkNorm : std::uint8_t { none, head, layer };

/// Only the fields of its kind are set.
struct Attention {
  AttentionKind kind = AttentionKind::gqa;
  int heads = 0;     ///< Query heads; value heads for delta.
  int kv_heads = 0;  ///< Key heads for delta.
  int head_dim = 0;
  std::int64_t window = 0;   ///< 0: full attention.
  bool chunked = false;      ///< The window is a fixed block instead of sliding.
  bool output_gate = false;  ///< The query projection also makes a gate of the same size.

  int q_rank = 0;  ///< Latent and sparse. 0: queries are not compressed.
  int kv_rank = 0;
  int rope_dim = 0;
  int nope_dim = 0;
  int value_dim = 0;

  int index_heads = 0;  ///< Sparse.
  int index_dim = 0;
  int index_top_k = 0;

  int conv_width = 0;  ///< Delta.

  QkNorm qk_norm = QkNorm::none;  ///< Grouped-query.

  bool operator==(const Attention&) const = default;
};

/// A gated feed-forward block: dense where `experts` is 0.
struct FeedForward {
  int hidden = 0;  ///< Of the dense block, or of all shared experts together (may be 0).
  int experts = 0;
  int expert_hidden = 0;
  int top_k = 0;

  bool operator==(const FeedForward&) const = default;
};

struct Layer {
  Attention attention;
  FeedForward ffn;

  bool operator==(const Layer&) const = default;
};

/// Embeddings, norms and routers are always 16-bit.
struct Precisions {
  Precision weights = Precision::bf16;    ///< Routed experts, and the default of the rest.
  Precision attention = Precision::bf16;  ///< Attention's input projections.
  Precision attention_output = Precision::bf16;
  Precision dense = Precision::bf16;  ///< Dense feed-forward blocks.
  Precision shared_experts = Precision::bf16;
  Precision head = Precision::bf16;
  Precision kv = Precision::bf16;
  /// What an int4 weight takes with its share of the scales, which depends on the quantiser.
  double int4_bits = 8 * bytes_per_value(Precision::int4).value;

  bool operator==(const Precisions&) const = default;
};

struct Model {
  std::string name;
  int hidden = 0;
  int vocabulary = 0;
  bool tied_embeddings = false;
  std::int64_t max_context = 0;
  int mtp_layers = 0;  ///< Draft layers shipped with the model; loaded only for speculation.
  std::vector<Layer> layers;
  /// The published checkpoints' mixes; the first is the default.
  std::vector<Precisions> checkpoints;
  /// What the source holds that is not simulated (a vision tower, say), for warnings.
  std::vector<std::string> notes;
  /// Of a vision tower, which servers load in 16 bits even to serve text.
  double encoder_parameters = 0;
};

EmbeddedFolder model_presets();
/// `spec` is a preset's name, a file (ours, a Hugging Face config.json or its folder) or a map.
Model load_model(const Value& spec);
/// A map that `load_model` reads back to the same model.
Value describe(const Model& model);

/// `spec` is a scenario's `precision`: null, a name, or a map.
Precisions load_precisions(const Value& spec, const Model& model);
Value describe(const Precisions& precisions);

/// The keys that a model's map, an entry of its `pattern`, and a `precision` map may hold.
std::span<const std::string_view> model_keys();
std::span<const std::string_view> pattern_keys();
std::span<const std::string_view> precision_keys();

bool has_routed_experts(const Model& model);

/// Of the language model, with norms and without draft layers.
double parameters(const Model& model);
/// All but the experts that a token does not pick.
double active_parameters(const Model& model);

}  // namespace rackcast
