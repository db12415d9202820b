// Latent attention over only the tokens that a small indexer picks, as in DeepSeek-V3.2.
#pragma once

#include <array>

#include "sim/model/mixers/latent.hpp"

namespace rackcast {

struct Sparse : Latent {
  int index_heads = 0;
  int index_dim = 0;
  int index_top_k = 0;
  int index_pool = 1;
  bool borrows_picks = false;

  static constexpr std::string_view name = "sparse";

  static Settings<Sparse> settings() {
    using namespace setting;
    const Type<int> head = whole(1, most_heads);
    return Latent::settings<Sparse>() +
           Settings<Sparse>{
               {"index_heads", &Sparse::index_heads, head, "Heads of the sparse indexer", required},
               {"index_dim", &Sparse::index_dim, head, "Width of an indexer head", required},
               {"index_top_k", &Sparse::index_top_k, whole(1, most_width),
                "Tokens, entries or blocks that an indexer picks", required},
               {"index_pool", &Sparse::index_pool, head, "Tokens that share an index key",
                omit_default},
               {"borrows_picks", &Sparse::borrows_picks, flag(),
                "It has no indexer, and reads what an earlier layer picked", omit_default}};
  }

  static bool is_implied_by(const Value& keys) {
    return Latent::is_implied_by(keys) && keys.find("index_top_k") != nullptr;
  }

  static bool translate(ConfigLayer& layer) {
    if (layer.config.find("index_topk") == nullptr || !Latent::translate(layer)) return false;
    layer.required("index_topk", "index_top_k");
    layer.required("index_n_heads", "index_heads");
    layer.required("index_head_dim", "index_dim");
    layer.optional("index_kpool", "index_pool");
    layer.entry.set("borrows_picks", is_shared_indexer(layer));
    return true;
  }

  /// Configs list it, spell it with F and S, or give the period after the first few layers.
  static bool is_shared_indexer(const ConfigLayer& layer) {
    constexpr std::array<std::string_view, 2> types{"full", "shared"};
    if (const Value* type = layer.entry_in(layer.config, "indexer_types"))
      return type->as_choice(types) == 1;
    if (const Value* pattern = layer.find("index_topk_pattern")) {
      const std::string letters = pattern->as_text();
      return layer.index < std::ssize(letters) && letters[layer.index] == 'S';
    }
    const Value* period = layer.find("index_topk_freq");
    const Value* offset = layer.find("index_skip_topk_offset");
    const int past = layer.index + 1 - (offset != nullptr ? offset->as_int(0, most_layers) : 2);
    return period != nullptr && std::max(past, 0) % period->as_int(1, most_layers) != 0;
  }

  void stand_alone() { borrows_picks = false; }

  /// Every rank must pick the same tokens, so engines replicate the indexer.
  std::vector<Matrix> matrices(int hidden, const Precisions& precisions, int tp) const {
    std::vector<Matrix> all = Latent::matrices(hidden, precisions, tp);
    if (borrows_picks) return all;
    all.push_back({"index_q", std::int64_t{index_heads} * index_dim, query_source(hidden),
                   precisions.attention});
    all.push_back({"index_k", std::int64_t{index_dim} * (index_pool > 1 ? 2 : 1), hidden,
                   precisions.attention});
    all.push_back({"index_weights", index_heads, hidden, Precision::bf16});
    return all;
  }

  /// The indexer's keys are fp8 whatever the cache's type. FlashMLA's record keeps the rotary part
  /// at twice the latent's width: 656 bytes for DeepSeek-V3.2 in fp8, and 352 in nvfp4.
  std::vector<CacheEntry> cache(Precision kv, int tp, const Storage& storage) const {
    CacheEntry latent = Latent::cache(kv, tp, storage).front();
    if (storage.scaled_sparse_cache && !is_wide(kv) && rope_dim > 0) {
      latent.bytes = bytes_per_value(kv) < Bytes(1)
                         ? bytes_per_value(kv) * kv_rank + Bytes(rope_dim)
                         : index_key_bytes(kv_rank) + Bytes(2 * rope_dim);
    }
    if (borrows_picks) return {latent};
    return {latent, {CacheEntry::Keeps::all_tokens, index_key_bytes(index_dim) / index_pool}};
  }

  bool operator==(const Sparse&) const = default;
};

}  // namespace rackcast
