// Grouped-query attention over the blocks of tokens that an indexer picks, as in MiniMax-M3.
#pragma once

#include "sim/model/mixers/gqa.hpp"

namespace rackcast {

struct BlockSparse {
  Gqa dense;  ///< What it is without its indexer.
  int index_heads = 0;
  int index_dim = 0;
  int index_block = 0;
  int index_top_k = 0;

  static constexpr std::string_view name = "block_sparse";

  static Settings<BlockSparse> settings() {
    using namespace setting;
    const Type<int> head = whole(1, most_heads);
    return Gqa::settings().inside(&BlockSparse::dense) +
           Settings<BlockSparse>{
               {"index_heads", &BlockSparse::index_heads, head, "Heads of the sparse indexer",
                required},
               {"index_dim", &BlockSparse::index_dim, head, "Width of an indexer head", required},
               {"index_block", &BlockSparse::index_block, head, "Tokens in a block that is picked",
                required},
               {"index_top_k", &BlockSparse::index_top_k, whole(1, most_width),
                "Tokens, entries or blocks that an indexer picks", required}};
  }

  static bool is_implied_by(const Value& /*keys*/) { return false; }

  void complete(LayerKeys& keys) {
    dense.complete(keys);
    for (const char* key : {"window", "value_dim", "borrows_cache"}) {
      if (const Value* value = keys.map.find(key))
        value->fail("block-sparse attention with this is not modelled; remove it");
    }
  }

  static bool translate(ConfigLayer& layer) {
    const Value* sizes = layer.find("sparse_attention_config");
    if (sizes == nullptr || !layer.is_on("sparse_attention_config.use_sparse_attention"))
      return false;
    const Value* flag = layer.entry_in(*sizes, "sparse_attention_freq");
    if ((flag != nullptr ? *flag : sizes->at("sparse_attention_freq")).as_number() == 0 ||
        !Gqa::translate(layer))
      return false;
    const Value* keys_alone = layer.entry_in(*sizes, "sparse_disable_index_value");
    if (keys_alone != nullptr && keys_alone->as_number() == 0)
      keys_alone->fail("an indexer with values of its own is not modelled");
    layer.entry.set("index_heads", sizes->at("sparse_num_index_heads"))
        .set("index_dim", sizes->at("sparse_index_dim"))
        .set("index_block", sizes->at("sparse_block_size"))
        .set("index_top_k", sizes->at("sparse_topk_blocks"));
    return true;
  }

  MixerTraits traits() const {
    MixerTraits traits = dense.traits();
    traits.block_tokens = index_block;
    return traits;
  }

  /// Engines join the indexer's queries, which are split by head, and its one key to "qkv".
  std::vector<Matrix> matrices(int hidden, const Precisions& precisions, int tp) const {
    std::vector<Matrix> all = dense.matrices(hidden, precisions, tp);
    all.front().n += (share_of(index_heads, tp) + 1) * index_dim;
    return all;
  }

  /// Every rank keeps the index keys, in 16 bits.
  std::vector<CacheEntry> cache(Precision kv, int tp, const Storage& storage) const {
    return {dense.cache(kv, tp, storage).front(),
            {CacheEntry::Keeps::all_tokens, index_key_bytes(index_dim, Precision::bf16)}};
  }

  bool operator==(const BlockSparse&) const = default;
};

}  // namespace rackcast
