// Attention over a step's sequences, with the exchanges of context parallelism.
#include <algorithm>

#include "sim/plan/cost/parts.hpp"

namespace rackcast {
namespace {

constexpr Bytes head_value{2};
constexpr double usual_batch = 64;
constexpr double usual_context = 4096;

Estimate prefill_kernel(const StageView& view, const MixerGroup& group, const PrefillLoad& load) {
  const Pool& pool = view.pool;
  const PrefillLoad usual{.fresh = usual_context};
  const KernelUse use{.overlap = seconds(pool.engine.timing.call_overlap)};
  if (!view.borrows_prefill) {
    const auto falls_back = [&](const MixerGroup& each) {
      return is_fallback(pool, usual, each.work.prefill);
    };
    view.borrows_prefill =
        pool.sibling_kernels || std::ranges::any_of(view.stage.mixers, falls_back);
  }
  if (*view.borrows_prefill) return served_call(pool, use, load, usual, group.work.prefill);
  const Estimate own = group.work.prefill(pool.kernels, load);
  return in_server(own, own.time, use);
}

Estimate decode_kernel(const Pool& pool, const MixerGroup& group, const DecodeLoad& load) {
  const EngineTiming& timing = pool.engine.timing;
  const KernelUse use{.factor = timing.decode_attention_factor,
                      .overhead_factor = timing.attention_overhead_factor,
                      .overlap = seconds(timing.call_overlap)};
  return served_call(pool, use, load, DecodeLoad{usual_batch, usual_context}, group.work.decode);
}

/// One token's queries, or its attention output, over the heads of one tensor-parallel rank.
Bytes query_bytes(const MixerGroup& group) {
  return head_value * group.work.query_dim * group.mixer.traits().heads / group.shard.tp;
}
Bytes output_bytes(const MixerGroup& group) {
  return head_value * group.work.output_dim * group.mixer.traits().heads / group.shard.tp;
}

/// Ulysses: queries, keys and values go from split by token to split by head, and outputs go back.
void add_head_exchange(const StageView& view, const MixerGroup& group, double tokens,
                       CostBreakdown& breakdown) {
  const Layout& layout = view.pool.layout;
  if (layout.cp_mode == ContextMode::helix || group.shard.head_split == layout.tp) return;
  const double own = tokens / layout.cp;
  const Bytes kv =
      token_bytes(group.mixer.cache(Precision::bf16, group.shard.head_split)) * layout.cp;
  view.send(Channel::context_all_to_all, (query_bytes(group) + kv) * own, 1, breakdown);
  view.send(Channel::context_all_to_all, output_bytes(group) * own, 1, breakdown);
}

/// One kernel on each of the ring's shards, with the next shard's send hidden behind it.
CostBreakdown ring_pass(const StageView& view, int shards, const Estimate& kernel, Bytes message) {
  CostBreakdown breakdown;
  breakdown.add(Part::attention, kernel * shards);
  view.send(Channel::context_ring, message, shards - 1, breakdown);
  Duration& sending = breakdown.cost[Part::context_exchange];
  sending = std::max(Duration(), sending - kernel.time * (shards - 1));
  breakdown.cost.wire = std::min(breakdown.cost.wire, sending);
  return breakdown;
}

/// Shards pair an early and a late slice of each sequence, so every rank has the same causal work.
CostBreakdown ring_prefill(const StageView& view, const MixerGroup& group, const PrefillLoad& load,
                           const RankWork& work) {
  const int shards = group.shard.sequence_split;
  const Estimate kernel = prefill_kernel(
      view, group,
      PrefillLoad{load.batch, std::max(1.0, load.fresh / shards), load.cached / shards});
  const double window = static_cast<double>(group.work.window) * work.chunks;
  const double seen = work.fresh + (window > 0 ? std::min(work.cached, window) : work.cached);

  const CostBreakdown by_kv = ring_pass(view, shards, kernel, token_bytes(group.cache) * seen);
  CostBreakdown by_queries =
      ring_pass(view, shards, kernel, query_bytes(group) * work.fresh / shards);
  view.send(Channel::context_all_to_all, output_bytes(group) * work.fresh, 1, by_queries);
  const RingPasses choice = view.pool.engine.ring_passes;
  const bool kv_wins = choice == RingPasses::cheapest
                           ? by_kv.cost.total() <= by_queries.cost.total()
                           : choice == RingPasses::kv;
  return kv_wins ? by_kv : by_queries;
}

}  // namespace

CostBreakdown prefill_attention_cost(const StageView& view, const RankWork& work) {
  // The chunks share one launch, priced as equal sequences with the same tokens and pairs.
  const double fresh = 1.0 * work.fresh / work.chunks;
  const PrefillLoad load{1.0 * work.chunks, fresh,
                         std::max(0.0, work.pairs / work.fresh - fresh / 2)};
  CostBreakdown breakdown;
  for (const MixerGroup& group : view.stage.mixers) {
    if (view.pool.layout.cp == 1) {
      breakdown.add(Part::attention, prefill_kernel(view, group, load) * group.count);
      // Under dcp, what is already cached must first be gathered from its shards.
      const Bytes cached = token_bytes(group.cache) * group.shard.sequence_split * work.cached;
      view.send(Channel::context_gather, cached, group.count, breakdown);
      continue;
    }
    CostBreakdown layer;
    if (group.shard.sequence_split > 1) {
      layer = ring_prefill(view, group, load, work);
    } else if (view.pool.layout.cp_copies_cache) {
      // Each rank gathers the new KV, and its share of the queries has that share of the pairs.
      const double own = std::max(1.0, fresh / view.pool.layout.cp);
      layer.add(Part::attention,
                prefill_kernel(view, group,
                               PrefillLoad{load.batch, own, load.cached + (fresh - own) / 2}));
      view.send(Channel::context_gather, token_bytes(group.cache) * work.fresh, 1, layer);
    } else {
      layer.add(Part::attention, prefill_kernel(view, group, load));
      add_head_exchange(view, group, work.fresh, layer);
    }
    breakdown.add(layer, group.count);
  }
  return breakdown;
}

CostBreakdown decode_attention_cost(const StageView& view, const MixerGroup& group, int batch,
                                    double context, int queries) {
  const Layout& layout = view.pool.layout;
  const int shards = group.shard.sequence_split;
  const double tokens = 1.0 * batch * queries;
  const auto kernel = [&](int sequences) {
    return decode_kernel(
        view.pool, group,
        DecodeLoad{1.0 * sequences, std::max(1.0, context / shards), 0, 1.0 * queries});
  };
  CostBreakdown layer;
  if (shards == 1) {
    layer.add(Part::attention, kernel(batch));
    add_head_exchange(view, group, tokens, layer);
  } else if (layout.dcp > 1) {
    // The ranks gather each other's queries, and each gets the partial outputs of its own heads
    // back.
    view.send(Channel::context_gather, query_bytes(group) * shards * tokens, 1, layer);
    layer.add(Part::attention, kernel(batch));
    view.send(Channel::context_all_to_all, output_bytes(group) * shards * tokens, 1, layer);
  } else if (layout.cp_mode == ContextMode::helix) {
    // Each sequence's partial outputs are exchanged while the next one's attention runs, so only
    // the last exchange and whatever the attention cannot cover are waited for.
    const Estimate attention = kernel(batch);
    const Bytes partial = output_bytes(group) * queries;
    layer.add(Part::attention, attention);
    view.send(Channel::context_all_to_all, partial * batch, 1, layer);
    Duration& exchange = layer.cost[Part::context_exchange];
    const Duration last =
        std::min(exchange, view.links[Channel::context_all_to_all]->at(partial).time);
    exchange = std::max(last, exchange - attention.time * (1 - 1.0 / batch));
    layer.cost.wire = std::min(layer.cost.wire, exchange);
  } else {
    // Each rank's share of the queries visits every shard; a decode kernel is too short to hide a
    // send.
    const int own = ceil_div(batch, shards);
    layer.add(Part::attention, kernel(own) * shards);
    view.send(Channel::context_ring, query_bytes(group) * own * queries, shards - 1, layer);
    view.send(Channel::context_all_to_all, output_bytes(group) * own * queries * shards, 1, layer);
  }
  CostBreakdown breakdown;
  breakdown.add(layer, group.count);
  return breakdown;
}

}  // namespace rackcast
