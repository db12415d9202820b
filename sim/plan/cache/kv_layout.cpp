#include "sim/plan/cache/kv_layout.hpp"

#include <cmath>
#include <ranges>
#include <utility>

namespace rackcast {
namespace {

int whole_count(double count) { return static_cast<int>(std::clamp(count, 0.0, 1e9)); }

const CacheKind* find_kind(std::span<const CacheKind> kinds, CacheEntry::Keeps keeps) {
  const auto found =
      std::ranges::find(kinds, keeps, [](const CacheKind& kind) { return kind.entry.keeps; });
  return found != kinds.end() ? &*found : nullptr;
}

/// Where kinds of layer share one set of pages, each is cut into groups of this many layers, and
/// its last group is padded.
int layer_group_size(std::span<const CacheKind> kinds, double slack) {
  auto paged = kinds | std::views::filter([](const CacheKind& kind) {
                 return kind.entry.keeps != CacheEntry::Keeps::buffer;
               });
  if (slack == 0 || paged.empty()) return 1;
  const auto [fewest, most] = std::ranges::minmax(paged, {}, &CacheKind::layers);
  return most.layers < fewest.layers * slack ? most.layers : fewest.layers;
}

/// Sets the limit that a pool of states puts on sequences, and returns that pool's size.
Bytes split_off_states(Bytes room, Bytes state, const EngineSettings& engine, bool caches,
                       KvLayout& layout) {
  const MemoryModel& model = engine.memory_model;
  // Pages of several tokens need one of the two buffers that overlapped steps use in turn.
  const int buffers = engine.overlap_scheduling ? model.overlap_state_slots
                      : engine.block_tokens > 1 ? model.overlap_state_slots / 2
                                                : 0;
  const int spare = caches ? model.cached_state_slots + buffers : 0;
  // Verifying drafts keeps the state after each token.
  const int drafts = engine.speculation.draft_tokens;
  const Bytes request = state * (1 + spare + (drafts > 0 ? drafts + 1 : 0));
  const Bytes share = room * (model.state_pool_ratio / (1 + model.state_pool_ratio));
  layout.most_sequences = whole_count(share / request);
  layout.reuse_tokens = std::max(layout.block_tokens, model.state_checkpoint_tokens);
  if (spare > 0) {
    layout.state_slots = whole_count(share / state);
    return share;
  }
  // With no states to cache, the pool has room for the sequence limit and no more.
  layout.most_sequences = engine.has_stated_batch_size
                              ? engine.max_batch_size
                              : std::min(engine.max_batch_size, *layout.most_sequences);
  return request * *layout.most_sequences;
}

}  // namespace

KvLayout lay_out_kv(const KvRoom& room, const EngineSettings& engine, Phase phase) {
  using enum CacheEntry::Keeps;
  const MemoryModel& model = engine.memory_model;
  const CacheKind* full = find_kind(room.kinds, all_tokens);
  const CacheKind* states = find_kind(room.kinds, state);
  const bool has_tokens = room.per_token > Bytes();
  const int group = layer_group_size(room.kinds, model.layer_group_slack);
  const auto padded = [&](const CacheKind& kind) {
    return kind.entry.bytes * (1.0 * round_up(kind.layers, group) / kind.layers);
  };

  KvLayout layout{.block_tokens = engine.block_tokens, .reuse_tokens = engine.block_tokens};
  Bytes size = std::max(room.size, Bytes());
  Bytes state_pages;
  if (states != nullptr && has_tokens && model.state_pool_ratio > 0) {
    const bool caches = engine.prefix_caching && phase != Phase::decode;
    size = size - split_off_states(size, states->entry.bytes, engine, caches, layout);
  } else if (states != nullptr) {
    state_pages = padded(*states);
    if (full != nullptr && model.layer_group_slack > 0) {
      // A layer's state must fit one page of attention, and then takes a whole one.
      const Bytes page = full->entry.bytes / full->layers * engine.block_tokens;
      const double blocks = std::ceil(states->entry.bytes / states->layers / page);
      layout.block_tokens = layout.reuse_tokens = whole_count(blocks * engine.block_tokens);
      state_pages = page * (blocks * round_up(states->layers, group));
    }
    state_pages = state_pages * (1 + engine.speculation.draft_tokens);
  }

  if (const CacheKind* buffers = find_kind(room.kinds, buffer)) state_pages += buffers->entry.bytes;

  // With recurrent layers alone no token takes room; a state then counts as one block.
  const Bytes block =
      has_tokens ? room.per_token * layout.block_tokens : std::max(state_pages, Bytes(1));
  const auto units = [&](Bytes part) { return std::llround(part / block * KvLayout::block_units); };
  layout.state_units = units(state_pages);
  if (full != nullptr) layout.full_block_units = units(padded(*full) * layout.block_tokens);

  // A window pool of r times the other pool's tokens runs out first for short requests. In the one
  // account kept here, a token within its window therefore counts 1 / r times.
  const double ratio = full != nullptr ? model.window_pool_ratio : 0;
  Bytes block_with_pools = block;
  bool is_charged = false;
  layout.windows.reserve(room.windows.size());
  for (const int tokens : room.windows) {
    const auto kind = std::ranges::find(room.kinds, tokens,
                                        [](const CacheKind& each) { return each.entry.window; });
    Bytes charge = kind != room.kinds.end() ? padded(*kind) * layout.block_tokens : Bytes();
    if (ratio > 0 && kind != room.kinds.end()) {
      block_with_pools += charge * ratio;
      charge = std::exchange(is_charged, true) ? Bytes() : block * (1 / ratio - 1);
    }
    layout.windows.push_back({tokens, units(charge)});
  }

  constexpr double largest_cache = 1e12;
  const double asked = engine.kv_capacity_tokens > 0 ? engine.kv_capacity_tokens : largest_cache;
  const double blocks = std::clamp(size / block_with_pools, 0.0, asked / layout.block_tokens);
  layout.capacity_units = static_cast<std::int64_t>(blocks) * KvLayout::block_units;
  if (layout.state_units > 0) {
    layout.most_sequences = whole_count(layout.sequences_of(1));
    if (model.checks_state_blocks && full != nullptr && states != nullptr)
      layout.largest_limit = whole_count(std::floor(blocks) * full->layers / group);
  }
  return layout;
}

}  // namespace rackcast
