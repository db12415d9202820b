#include "sim/plan/cost/attention_cost.hpp"

#include <algorithm>
#include <type_traits>

namespace rackcast {
namespace {

constexpr Bytes head_value{2};

/// The least that a decode call moves: the KV that it sees, or its state in and out.
Bytes decode_traffic(const AttentionGroup& group, const DecodeLoad& load) {
  const Attention& a = group.attention;
  const std::int64_t limit = a.kind == AttentionKind::sparse ? a.index_top_k : a.window;
  const double seen =
      limit > 0 ? std::min(load.mean_context, static_cast<double>(limit) / group.sequence_split)
                : load.mean_context;
  return (kv_bytes_per_token(a, group.kv, group.head_split) * seen +
          state_bytes_per_sequence(a, group.head_split) * 2) *
         load.batch;
}

template <typename Shape>
Estimate decode_call(const Pool& pool, const Shape& shape, const DecodeLoad& load) {
  return pool.kernels.decode(shape, load);
}

/// Engines choose among the same few latent kernels. A default that is several times slower than
/// another engine's is a fallback, which a tuned server replaces.
Estimate decode_call(const Pool& pool, const LatentShape& shape, const DecodeLoad& load) {
  constexpr double fallback_slowdown = 3;
  constexpr DecodeLoad probe{.batch = 64, .mean_context = 4096};
  const KernelModel* rival = nullptr;
  Duration to_beat = pool.kernels.decode(shape, probe).time / fallback_slowdown;
  for (const KernelModel& kernels : pool.other_engines) {
    if (const Duration time = kernels.decode(shape, probe).time; time < to_beat) {
      to_beat = time;
      rival = &kernels;
    }
  }
  if (rival == nullptr) return pool.kernels.decode(shape, load);
  const Estimate call = rival->decode(shape, load);
  return {call.time, std::max(call.standing, Standing::rescaled)};
}

template <typename Load>
Estimate attention_kernel(const Pool& pool, const AttentionGroup& group, const Load& load) {
  const auto price = [&](const auto& shape) {
    if constexpr (std::is_same_v<Load, PrefillLoad>) {
      return overlapped(pool.kernels.prefill(shape, load), pool.engine.timing);
    } else {
      const Estimate call = overlapped(decode_call(pool, shape, load), pool.engine.timing);
      return call * overhead_scale(pool, call.time, decode_traffic(group, load),
                                   pool.engine.timing.attention_overhead_factor);
    }
  };
  const Attention& a = group.attention;
  const int heads = ceil_div(a.heads, group.head_split);
  const int kv_heads = ceil_div(a.kv_heads, group.head_split);
  const LatentShape latent{heads, a.kv_rank, a.rope_dim, a.nope_dim, a.value_dim, group.kv};
  switch (a.kind) {
    case AttentionKind::latent:
      return price(latent);
    case AttentionKind::sparse:
      return price(SparseShape{latent, a.index_heads, a.index_dim,
                               ceil_div(a.index_top_k, group.sequence_split)});
    case AttentionKind::delta:
      return price(DeltaShape{heads, kv_heads, a.head_dim});
    case AttentionKind::gqa:
      break;
  }
  // With an 8-bit cache, engines also run prefill attention itself in 8 bits.
  const bool narrow = std::is_same_v<Load, PrefillLoad> && group.kv == Precision::fp8 &&
                      pool.gpu.peak(Precision::fp8);
  return price(GqaShape{heads, kv_heads, a.head_dim,
                        ceil_div<std::int64_t>(a.window, group.sequence_split), a.chunked, group.kv,
                        narrow ? Precision::fp8 : Precision::bf16});
}

bool is_latent(const Attention& attention) {
  return attention.kind == AttentionKind::latent || attention.kind == AttentionKind::sparse;
}

/// One token's queries, or its attention output, over the heads of one tensor-parallel rank.
Bytes query_bytes(const Attention& a, const Layout& layout) {
  return head_value * (is_latent(a) ? a.nope_dim + a.rope_dim : a.head_dim) * a.heads / layout.tp;
}
Bytes output_bytes(const Attention& a, const Layout& layout) {
  return head_value * (is_latent(a) ? a.value_dim : a.head_dim) * a.heads / layout.tp;
}

void send_context(const StageView& view, Channel channel, Bytes size, double count,
                  CostBreakdown& bill) {
  bill.send(Part::context_exchange, view.links, channel, size, count,
            view.pool.engine.timing.collective_factor);
}

/// Ulysses: queries, keys and values go from split by token to split by head, and outputs go back.
void add_head_exchange(const StageView& view, const AttentionGroup& group, double tokens,
                       CostBreakdown& bill) {
  const Layout& layout = view.pool.layout;
  if (layout.cp == 1) return;
  const double own = tokens / layout.cp;
  const Bytes kv =
      kv_bytes_per_token(group.attention, Precision::bf16, group.head_split) * layout.cp;
  if (layout.cp_mode != ContextMode::helix) {
    send_context(view, Channel::context_all_to_all,
                 (query_bytes(group.attention, layout) + kv) * own, 1, bill);
    send_context(view, Channel::context_all_to_all, output_bytes(group.attention, layout) * own, 1,
                 bill);
  }
}

/// One kernel on each of the ring's shards, with the next shard's send hidden behind it.
CostBreakdown ring_pass(const StageView& view, int shards, const Estimate& kernel, Bytes message) {
  CostBreakdown bill;
  bill.add(Part::attention, kernel * shards);
  send_context(view, Channel::context_ring, message, shards - 1, bill);
  Duration& sending = bill.cost[Part::context_exchange];
  sending = std::max(Duration(), sending - kernel.time * (shards - 1));
  bill.cost.wire = std::min(bill.cost.wire, sending);
  return bill;
}

/// Shards pair an early and a late slice of each sequence, so every rank has the same causal work.
CostBreakdown ring_prefill(const StageView& view, const AttentionGroup& group,
                           const PrefillLoad& load, const RankWork& work) {
  const Layout& layout = view.pool.layout;
  const int shards = group.sequence_split;
  const Estimate kernel = attention_kernel(
      view.pool, group,
      PrefillLoad{load.batch, std::max(1.0, load.fresh / shards), load.cached / shards});
  const double window = static_cast<double>(group.attention.window) * work.chunks;
  const double seen = work.fresh + (window > 0 ? std::min(work.cached, window) : work.cached);

  const CostBreakdown by_kv = ring_pass(view, shards, kernel, group.kv_per_token() * seen);
  CostBreakdown by_queries =
      ring_pass(view, shards, kernel, query_bytes(group.attention, layout) * work.fresh / shards);
  send_context(view, Channel::context_all_to_all,
               output_bytes(group.attention, layout) * work.fresh, 1, by_queries);
  const RingPasses choice = view.pool.engine.ring_passes;
  const bool kv_wins = choice == RingPasses::cheapest
                           ? by_kv.cost.total() <= by_queries.cost.total()
                           : choice == RingPasses::kv;
  return kv_wins ? by_kv : by_queries;
}

}  // namespace

CostBreakdown prefill_attention_bill(const StageView& view, const RankWork& work) {
  // The chunks share one launch, priced as equal sequences with the same tokens and pairs.
  const double fresh = 1.0 * work.fresh / work.chunks;
  const PrefillLoad load{1.0 * work.chunks, fresh,
                         std::max(0.0, work.pairs / work.fresh - fresh / 2)};
  CostBreakdown bill;
  for (const AttentionGroup& group : view.stage.attention) {
    if (view.pool.layout.cp == 1) {
      bill.add(Part::attention, attention_kernel(view.pool, group, load) * group.layers);
      continue;
    }
    CostBreakdown layer;
    if (group.sequence_split > 1) {
      layer = ring_prefill(view, group, load, work);
    } else {
      layer.add(Part::attention, attention_kernel(view.pool, group, load));
      add_head_exchange(view, group, work.fresh, layer);
    }
    bill.add(layer, group.layers);
  }
  return bill;
}

CostBreakdown decode_attention_bill(const StageView& view, const AttentionGroup& group, int batch,
                                    double context, int queries) {
  const Layout& layout = view.pool.layout;
  const int shards = group.sequence_split;
  const double tokens = 1.0 * batch * queries;
  const auto kernel = [&](int sequences) {
    return attention_kernel(
        view.pool, group,
        DecodeLoad{1.0 * sequences, std::max(1.0, context / shards), 0, 1.0 * queries});
  };
  CostBreakdown layer;
  if (shards == 1) {
    layer.add(Part::attention, kernel(batch));
    add_head_exchange(view, group, tokens, layer);
  } else if (layout.cp_mode == ContextMode::helix) {
    // Each sequence's partial outputs are exchanged while the next one's attention runs, so only
    // the last exchange and whatever the attention cannot cover are waited for.
    const Estimate attention = kernel(batch);
    const Bytes partial = output_bytes(group.attention, layout) * queries;
    layer.add(Part::attention, attention);
    send_context(view, Channel::context_all_to_all, partial * batch, 1, layer);
    Duration& exchange = layer.cost[Part::context_exchange];
    const Duration last =
        std::min(exchange, view.links[Channel::context_all_to_all].at(partial).time);
    exchange = std::max(last, exchange - attention.time * (1 - 1.0 / batch));
    layer.cost.wire = std::min(layer.cost.wire, exchange);
  } else {
    // Each rank's share of the queries visits every shard; a decode kernel is too short to hide a
    // send.
    const int own = ceil_div(batch, shards);
    layer.add(Part::attention, kernel(own) * shards);
    send_context(view, Channel::context_ring, query_bytes(group.attention, layout) * own * queries,
                 shards - 1, layer);
    send_context(view, Channel::context_all_to_all,
                 output_bytes(group.attention, layout) * own * queries * shards, 1, layer);
  }
  CostBreakdown bill;
  bill.add(layer, group.layers);
  return bill;
}

}  // namespace rackcast
