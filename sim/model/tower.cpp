#include "sim/model/tower.hpp"

#include <algorithm>
#include <cmath>

#include "sim/model/mixer.hpp"

namespace rackcast {

int Tower::tokens_of(int width, int height) const {
  const double across = 1.0 * width / (patch * merge);
  const double down = 1.0 * height / (patch * merge);
  const auto grid = [&](double scale, double (*whole)(double)) {
    return std::max(1.0, whole(across * scale)) * std::max(1.0, whole(down * scale));
  };
  // Scaling to a limit must not lose a whole row to rounding.
  constexpr double slack = 1e-9;
  double tokens = grid(1, std::round);
  if (tokens > most_tokens || least_tokens >= most_tokens) {
    tokens = grid(std::sqrt(most_tokens / (across * down)) + slack, std::floor);
  } else if (tokens < least_tokens) {
    tokens = grid(std::sqrt(least_tokens / (across * down)) - slack, std::ceil);
  }
  return static_cast<int>(std::min<double>(tokens, most_tokens));
}

std::vector<Matrix> Tower::layer_matrices(int tp) const {
  const std::int64_t inner = share_of(heads, tp) * head_width();
  const std::int64_t width = share_of(ffn_hidden, tp);
  return {{"qkv", 3 * inner, hidden},
          {"out", hidden, inner},
          {"up", (gated ? 2 : 1) * width, hidden},
          {"down", hidden, width}};
}

std::vector<Matrix> Tower::merger_matrices(int text_hidden, int tp) const {
  if (pools) return {{"merger_out", text_hidden, hidden}};
  const std::int64_t joined = std::int64_t{hidden} * patches_per_token();
  return {{"merger_in", share_of(joined, tp), joined},
          {"merger_out", text_hidden, share_of(joined, tp)}};
}

double Tower::parameters(int text_hidden) const {
  constexpr double colours = 3;
  const Bytes matrices =
      bytes_of(layer_matrices(1)) * layers + bytes_of(merger_matrices(text_hidden, 1)) * mergers;
  return matrices / bytes_per_value(Precision::bf16) + colours * patch * patch * hidden;
}

const Settings<Tower>& tower_settings() {
  using namespace setting;
  static const Type<int> width = whole(1, most_width);
  static const Type<int> tokens = whole(1, Tower().most_tokens);
  static const Settings<Tower> table{
      {"layers", &Tower::layers, whole(1, most_layers), "Depth", required},
      {"hidden", &Tower::hidden, width, "Width", required},
      {"heads", &Tower::heads, whole(1, 1 << 10), "Attention heads", required},
      {"head_dim", &Tower::head_dim, whole(1, 1 << 12), "Width of a head", omit_default},
      {"ffn_hidden", &Tower::ffn_hidden, width, "Width of a feed-forward block", required},
      {"gated", &Tower::gated, flag(), "That block has a gate", omit_default},
      {"patch", &Tower::patch, whole(1, 1 << 10), "Side of a patch, in pixels", required},
      {"merge", &Tower::merge, whole(1, 8), "Side of a token, in patches"},
      {"mergers", &Tower::mergers, whole(1, 64), "Each makes a vector for each token",
       omit_default},
      {"pools", &Tower::pools, flag(), "A merger averages its patches instead of joining them",
       omit_default},
      {"least_tokens", &Tower::least_tokens, tokens, "Smaller images are enlarged", omit_default},
      {"most_tokens", &Tower::most_tokens, tokens, "Larger images are shrunk", omit_default}};
  return table;
}

}  // namespace rackcast
