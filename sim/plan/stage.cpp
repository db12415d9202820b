#include "sim/plan/stage.hpp"

#include <algorithm>
#include <array>

#include "sim/model/mixers/kinds.hpp"
#include "sim/plan/mixers/joints.hpp"

namespace rackcast {
namespace {

MixerGroup shard_block(const Mixer& mixer, int hidden, const Precisions& precisions,
                       const Layout& layout, const Storage& storage) {
  const bool by_head =
      (layout.cp > 1 && layout.cp_mode == ContextMode::ulysses) || mixer.traits().recurrent;
  MixerGroup group{{.matrices = mixer.matrices(hidden, precisions, layout.tp)}, mixer};
  for (Matrix& matrix : group.matrices) {
    if (matrix.role == Matrix::Role::batched && storage.wide_batched_products)
      matrix = {matrix.name, matrix.n, matrix.k, Precision::bf16, matrix.role};
  }
  group.shard = {layout.tp, by_head ? layout.tp * layout.cp : layout.tp,
                 by_head || layout.cp_copies_cache ? 1 : layout.cp, precisions.kv,
                 group.matrices.front().n};
  const auto work_of = [&](const auto& kind) { return mixer_work(kind, group.shard); };
  group.work = std::visit(work_of, mixer.kind().value);
  if (layout.dcp > 1 && !by_head) {
    // A decode call has the heads of dcp ranks and its own share of each sequence. Prompts keep
    // their split by head.
    group.shard.head_split /= layout.dcp;
    group.shard.sequence_split = layout.dcp;
    group.work.decode = std::visit(work_of, mixer.kind().value).decode;
  }
  group.small = group.work.small;
  for (Matrix& matrix : group.matrices) {
    if (matrix.role == Matrix::Role::output)
      matrix.k = share_of(matrix.k, layout.dense_tp() / layout.tp);
    group.activations += static_cast<double>(matrix.n);
  }
  group.cache = mixer.cache(precisions.kv, group.shard.head_split, storage);
  for (CacheEntry& entry : group.cache) entry.bytes = entry.bytes / group.shard.sequence_split;
  return group;
}

std::int64_t rounded_up(std::int64_t size, int multiple) {
  return share_of(size, multiple) * multiple;
}

/// The kernel tables were measured with this padding, so it adds memory but no time.
Bytes padded_expert_bytes(const Matrix& down, int matrices, const Storage& storage) {
  const bool pads = weight_only(down.precision) == Precision::mxfp4;
  const std::int64_t hidden = rounded_up(down.n, pads ? storage.mxfp4_hidden_multiple : 1);
  const std::int64_t width = rounded_up(down.k, pads ? storage.mxfp4_width_multiple : 1);
  return down.value_bytes * static_cast<double>(matrices * hidden * width);
}

Bytes copied_bytes(const MixerGroup& group, Storage::LatentCopy when) {
  const auto matrix = std::ranges::find(group.matrices, group.work.absorbed, &Matrix::name);
  if (matrix == group.matrices.end() || when == Storage::LatentCopy::none ||
      (when == Storage::LatentCopy::quantised && is_wide(matrix->precision)))
    return {};
  return bytes_per_value(Precision::bf16) * static_cast<double>(matrix->n * matrix->k);
}

FfnGroup shard_block(const FeedForward& ffn, int hidden, const Precisions& precisions,
                     const Layout& layout, const Storage& storage) {
  FfnGroup group{{.matrices = dense_matrices(ffn, hidden, precisions, layout.dense_tp())}, ffn};
  // The activation reads up and any gate, and writes their product.
  group.activations = (ffn.gated ? 3.0 : 2.0) * ffn.hidden / layout.dense_tp();
  group.small = {.kernels = ffn.hidden > 0 ? 1.0 : 0.0, .values = group.activations};
  if (ffn.experts == 0) return group;

  // Top-k, and the sum of shared and routed outputs.
  group.small.kernels += ffn.hidden > 0 ? 2 : 1;
  group.small.values += ffn.hidden > 0 ? 3.0 * hidden : 0;
  // Sorting tokens by expert takes two; then quantising, two GEMMs with the activation between
  // them, and the sum.
  group.small.main_launches = 7;

  Routing routing = layout.routing.value_or(Routing{});
  routing.redundant = layout.redundant_experts;
  routing.rebalanced = layout.expert_balancing || layout.redundant_experts > 0;
  group.experts =
      ExpertShape{ffn.expert_input(hidden), ffn.expert_hidden, ffn.experts,        ffn.top_k,
                  layout.expert_tp(),       layout.ep,         precisions.weights, routing};
  group.experts->dispatched = layout.ep > 1 && layout.dp * layout.token_split() > 1;
  group.experts->gated = ffn.gated;
  const int local_experts = (ffn.experts + layout.redundant_experts) / layout.ep;
  group.expert = expert_matrices(ffn, hidden, precisions, layout.expert_tp());
  group.expert_bytes =
      padded_expert_bytes(group.expert.back(), group.experts->matrices(), storage) * local_experts;
  return group;
}

/// The types that tell one such block from another.
using BlockTypes = std::array<Precision, 2>;

BlockTypes types_of(const Mixer& /*mixer*/, const Precisions& own) {
  return {own.attention, own.attention_output};
}

BlockTypes types_of(const FeedForward& ffn, const Precisions& own) {
  if (ffn.experts == 0) return {own.dense, own.dense_output};
  return {own.weights, ffn.hidden > 0 || ffn.latent > 0 ? own.shared_experts : own.weights};
}

/// A draft reads the main model's embedding and hidden states, through matrices that run once.
void take_input_through(const std::vector<Matrix>& matrices, Stage& stage) {
  stage.embedding_bytes = {};
  stage.joints.push_back({{.count = 1, .matrices = matrices}});
}

Stage make_stage(const Model& model, const Precisions& precisions, const Layout& layout,
                 const Storage& storage, int first, int count) {
  Stage stage{.first_layer = first, .layers = count, .hidden = model.hidden};
  const auto add = [&]<typename Type, typename Group>(std::vector<Group>& groups,
                                                      Type Group::*kind) {
    std::vector<BlockTypes> types;  // Of each group.
    for (int layer = first; layer < first + count; ++layer) {
      const Precisions own = precisions.of_layer(layer);
      for (const Block& any : model.layers[layer].blocks) {
        const Type* block = std::get_if<Type>(&any);
        if (block == nullptr) continue;
        std::size_t at = 0;
        while (at < groups.size() &&
               (groups[at].*kind != *block || types[at] != types_of(*block, own)))
          ++at;
        if (at == groups.size()) {
          groups.push_back(shard_block(*block, model.hidden, own, layout, storage));
          types.push_back(types_of(*block, own));
        }
        ++groups[at].count;
        ++stage.blocks;
      }
    }
  };
  add(stage.mixers, &MixerGroup::mixer);
  add(stage.ffn, &FfnGroup::ffn);
  add_joints(model, layout, stage);
  for (const MixerGroup& group : stage.mixers)
    stage.spare_bytes += copied_bytes(group, storage.latent_copy) * group.count;
  for (const FfnGroup& group : stage.ffn) {
    if (group.experts && layout.dp * layout.token_split() > 1) stage.exchanges += group.count;
  }
  const auto padding = static_cast<double>(
      model.hidden *
      (rounded_up(model.vocabulary, storage.vocabulary_multiple) - model.vocabulary));
  if (first == 0) {
    stage.spare_bytes += bytes_per_value(Precision::bf16) * padding / layout.dense_tp();
    stage.embedding_bytes = bytes_per_value(Precision::bf16) *
                            (1.0 * model.hidden * ceil_div(model.vocabulary, layout.dense_tp()) +
                             model.encoder_parameters / layout.dense_tp());
  }
  if (model.draft_head) take_input_through(joining_matrices(model, layout.tp), stage);
  if (first + count == std::ssize(model.layers)) {
    stage.head = head_matrix(model, precisions, layout.dense_tp());
    stage.head_is_shared = model.tied_embeddings && first == 0;
    if (!stage.head_is_shared)
      stage.spare_bytes += stage.head->value_bytes * padding / layout.dense_tp();
  }
  return stage;
}

/// The last layers that need only a prompt's end, if no layer after the first of them needs more.
void find_prompt_tail(const Model& model, const Precisions& precisions, const Layout& layout,
                      const Storage& storage, Stage& stage) {
  int early = stage.layers;
  for (; early > 1; --early) {
    const std::vector<Mixer> mixers =
        blocks_of<Mixer>(std::span(model.layers).subspan(early - 1, 1));
    if (mixers.empty() || mixers.front().traits().prompt_tail == 0) break;
    stage.prompt_tail = std::max(stage.prompt_tail, mixers.front().traits().prompt_tail);
  }
  if (early == stage.layers) return;
  stage.halves = {make_stage(model, precisions, layout, storage, 0, early),
                  make_stage(model, precisions, layout, storage, early, stage.layers - early)};
}

/// The model with a draft layer in place of its last one: its last attention that keeps tokens, and
/// its last feed-forward block.
Model with_draft_layer(Model model) {
  std::vector<Mixer> mixers = blocks_of<Mixer>(model.layers);
  std::ranges::stable_partition(mixers,
                                [](const Mixer& mixer) { return mixer.traits().recurrent; });
  const std::vector<FeedForward> ffns = blocks_of<FeedForward>(model.layers);
  Layer& last = model.layers.back() = {{mixers.back().for_drafting()}};
  if (!ffns.empty()) last.blocks.emplace_back(ffns.back());
  return model;
}

/// The partition with the least sum of squared stage costs, which also evens out the lighter
/// stages.
std::vector<int> balance_stages(const Model& model, int stages) {
  const auto layers = static_cast<int>(model.layers.size());
  if (stages == 1) return {layers};
  std::vector<double> before(layers + 1);
  // A layer costs the weights that a token passes through: its arithmetic, and its reads in decode.
  for (int i = 0; i < layers; ++i)
    before[i + 1] = before[i] + active_weights(model.layers[i], model.hidden);
  // The head serves every decoded token but only a prompt's last, so it counts half.
  before.back() += 0.5 * model.vocabulary * model.hidden;

  std::vector<double> best(layers + 1, 1e300);
  best[0] = 0;
  std::vector<std::vector<int>> cut(stages, std::vector<int>(layers + 1));
  for (int stage = 0; stage < stages; ++stage) {
    for (int end = layers; end >= 0; --end) {
      best[end] = 1e300;
      for (int start = stage; start < end; ++start) {
        const double cost = before[end] - before[start];
        if (best[start] + cost * cost >= best[end]) continue;
        best[end] = best[start] + cost * cost;
        cut[stage][end] = start;
      }
    }
  }
  std::vector<int> counts(stages);
  for (int stage = stages - 1, end = layers; stage >= 0; end = cut[stage--][end]) {
    counts[stage] = end - cut[stage][end];
  }
  return counts;
}

}  // namespace

std::vector<const BlockGroup*> Stage::groups() const {
  std::vector<const BlockGroup*> all;
  all.reserve(mixers.size() + ffn.size() + joints.size());
  for (const MixerGroup& group : mixers) all.push_back(&group);
  for (const FfnGroup& group : ffn) all.push_back(&group);
  for (const JointGroup& group : joints) all.push_back(&group);
  return all;
}

const ExpertShape* Stage::experts() const {
  const FfnGroup* commonest = nullptr;
  for (const FfnGroup& group : ffn) {
    if (group.experts && (commonest == nullptr || group.count > commonest->count))
      commonest = &group;
  }
  return commonest != nullptr ? &*commonest->experts : nullptr;
}

std::vector<Stage> cut_stages(const Model& model, const Precisions& precisions,
                              const Layout& layout, const Storage& storage) {
  std::vector<Stage> stages;
  int first = 0;
  for (const int count :
       layout.stage_layers.empty() ? balance_stages(model, layout.pp) : layout.stage_layers) {
    stages.push_back(make_stage(model, precisions, layout, storage, first, count));
    first += count;
  }
  if (stages.size() == 1) find_prompt_tail(model, precisions, layout, storage, stages.front());
  return stages;
}

Stage draft_stage(const Model& model, const Precisions& precisions, const Layout& layout,
                  const EngineSettings& engine, const Accelerator& gpu) {
  if (const auto& draft = engine.speculation.draft_model) {
    Precisions own = load_precisions({}, *draft).as_run_on(gpu);
    own.kv = precisions.kv;
    return make_stage(*draft, own, layout, engine.storage, 0,
                      static_cast<int>(draft->layers.size()));
  }
  // Quantisers to 4 bits calibrate on the main layers alone, and leave the draft layer as it was.
  Precisions own = precisions;
  if (own.weights == Precision::nvfp4 || own.weights == Precision::mxfp4_a4) {
    own = load_precisions({}, model).as_run_on(gpu);
    own.kv = precisions.kv;
  }
  Stage stage = make_stage(with_draft_layer(model), own, layout, engine.storage,
                           static_cast<int>(model.layers.size()) - 1, 1);
  stage.head_is_shared = true;
  // It joins the last hidden state with the next token's embedding.
  take_input_through({{"draft_input", model.hidden, 2 * std::int64_t{model.hidden}}}, stage);
  return stage;
}

}  // namespace rackcast
