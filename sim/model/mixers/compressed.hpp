// DeepSeek-V4's attention: a short window, and one cached vector for each group of earlier tokens,
// of which it reads all or those that an indexer picks.
#pragma once

#include "sim/model/mixers/keys.hpp"

namespace rackcast {

struct Compressed {
  int heads = 0;
  int head_dim = 0;
  int rope_dim = 0;
  int q_rank = 0;
  int out_groups = 0;
  int out_rank = 0;
  int window = 0;
  int ratio = 0;
  int index_top_k = 0;
  int index_heads = 0;
  int index_dim = 0;
  int index_candidates = 0;
  bool borrows_cache = false;
  bool borrows_picks = false;

  static constexpr std::string_view name = "compressed";

  static Settings<Compressed> settings() {
    using namespace setting;
    using C = Compressed;
    const Type<int> head = whole(1, most_heads);
    const Type<int> width = whole(1, most_width);
    return {
        {"heads", &C::heads, head, "Query heads", required},
        {"head_dim", &C::head_dim, head, "Width of a head", required},
        {"rope_dim", &C::rope_dim, whole(0, most_heads), "Rotary part of a latent head", required},
        {"q_rank", &C::q_rank, width, "Rank of the compressed queries", required},
        {"out_groups", &C::out_groups, head, "Groups of heads in the output projection", required},
        {"out_rank", &C::out_rank, width, "Rank of each such group's output", required},
        {"window", &C::window, width, "Tokens that the layer sees", required},
        {"ratio", &C::ratio, whole(0, most_heads), "Tokens for each compressed entry; 0 for none",
         omit_default},
        {"index_top_k", &C::index_top_k, whole(0, most_width),
         "Tokens, entries or blocks that an indexer picks", omit_default},
        {"index_heads", &C::index_heads, head, "Heads of the sparse indexer", omit_default},
        {"index_dim", &C::index_dim, head, "Width of an indexer head", omit_default},
        {"index_candidates", &C::index_candidates, width,
         "The most entries that the indexer scores", omit_default},
        {"borrows_cache", &C::borrows_cache, flag(), "It reads an earlier layer's cache",
         omit_default},
        {"borrows_picks", &C::borrows_picks, flag(),
         "It has no indexer, and reads what an earlier layer picked", omit_default}};
  }

  static bool is_implied_by(const Value& /*keys*/) { return false; }

  void complete(LayerKeys& keys) {
    if (heads % out_groups != 0) keys.map.at("out_groups").fail("must divide the heads");
    keys.map.at("rope_dim").as_int(0, head_dim);
    if (index_top_k == 0) {
      index_heads = index_dim = index_candidates = 0;
      borrows_picks = false;
      return;
    }
    if (ratio == 0) keys.map.at("index_top_k").fail("needs a `ratio`, or there is nothing to pick");
    index_heads = keys.map.at("index_heads").as_int(1, most_heads);
    index_dim = keys.map.at("index_dim").as_int(1, most_heads);
  }

  static bool translate(ConfigLayer& layer) {
    if (layer.find("o_lora_rank") == nullptr) return false;
    for (const auto& [from, to] : {std::pair{"num_attention_heads", "heads"},
                                   {"head_dim", "head_dim"},
                                   {"qk_rope_head_dim", "rope_dim"},
                                   {"q_lora_rank", "q_rank"},
                                   {"o_groups", "out_groups"},
                                   {"o_lora_rank", "out_rank"},
                                   {"sliding_window", "window"}})
      layer.required(from, to);
    const Value* listed = layer.entry_in(layer.config, "compress_ratios");
    const int tokens = listed != nullptr ? listed->as_int(0, most_heads)
                       : layer.type == "sliding_attention" && layer.find("layer_types") != nullptr
                           ? 0
                           : layer.at("compress_rates").at(layer.type).as_int(1, most_heads);
    layer.entry.set("ratio", tokens);
    const Value* sources = layer.find("kv_source_layer_ids");
    if (tokens == 0 || (sources == nullptr && tokens != overlapping_ratio)) return true;
    layer.required("index_topk", "index_top_k");
    layer.required("index_n_heads", "index_heads");
    layer.required("index_head_dim", "index_dim");
    if (sources == nullptr) return true;
    const bool picks = lists_layer(layer.at("index_source_layer_ids"), layer.index);
    layer.entry.set("borrows_cache", !lists_layer(*sources, layer.index))
        .set("borrows_picks", !picks);
    const Value* first = layer.find("candidate_source_layer_id");
    if (picks && first != nullptr && first->as_number() >= 0 && layer.index > first->as_number()) {
      layer.entry.set("index_candidates", layer.at("candidate_topk_blocks").as_number() *
                                              layer.at("candidate_block_size").as_number());
    }
    return true;
  }

  /// At this ratio an entry also takes in the group before its own.
  static constexpr int overlapping_ratio = 4;

  bool stores_entries() const { return ratio > 0 && !borrows_cache; }
  bool has_indexer() const { return index_top_k > 0 && !borrows_picks; }
  int groups_in_entry() const { return ratio == overlapping_ratio ? 2 : 1; }
  /// What the compressor makes of a token: values, and their weights within their group.
  std::int64_t compressor_width() const {
    const int each = ratio > 1 ? 2 * groups_in_entry() : 1;
    return stores_entries() ? std::int64_t{each} * (head_dim + index_dim) : 0;
  }
  /// FlashMLA's fp8 record keeps the rotary part in 16 bits, and an 8-bit scale for 64 values.
  Bytes entry_bytes(Precision kv) const {
    if (is_wide(kv)) return Bytes(2 * head_dim);
    if (bytes_per_value(kv) < Bytes(1)) return bytes_per_value(Precision::nvfp4) * head_dim;
    return Bytes(head_dim + rope_dim + ceil_div(head_dim, 64));
  }

  void stand_alone() { *this = {heads, head_dim, rope_dim, q_rank, out_groups, out_rank, window}; }

  MixerTraits traits() const {
    constexpr int kernel_block_tokens = 256;
    return {.heads = heads,
            .vector_parameters = 1.0 * q_rank + head_dim,
            .input_modules = "attn.wq_b self_attn.q_b_proj",
            .output_modules = "attn.wo_b self_attn.o_b_proj",
            .head_groups = out_groups,
            .block_tokens = kernel_block_tokens,
            .usual_kv = Precision::fp8,
            .borrows_cache = borrows_cache,
            .prompt_tail = stores_entries() ? 0 : window};
  }

  /// Every rank holds the down-projection, the compressor and the indexer whole.
  std::vector<Matrix> matrices(int hidden, const Precisions& precisions, int tp) const {
    const std::int64_t ranks = share_of(out_groups, tp) * out_rank;
    std::vector<Matrix> all{
        {"q_kv_down", q_rank + head_dim, hidden, precisions.attention},
        {"q_up", share_of(heads, tp) * head_dim, q_rank, precisions.attention},
        {"out_down", ranks, std::int64_t{heads / out_groups} * head_dim,
         precisions.attention_output, Matrix::Role::batched},
        {"out", hidden, ranks, precisions.attention_output, Matrix::Role::output}};
    if (stores_entries())
      all.push_back({"compressor", compressor_width(), hidden, Precision::bf16});
    if (!has_indexer()) return all;
    all.push_back({"index_q", std::int64_t{index_heads} * index_dim, q_rank, precisions.attention});
    all.push_back({"index_weights", index_heads, hidden, Precision::bf16});
    return all;
  }

  /// The window has at least 8 bits. A group's tokens wait in 32 until it is whole.
  std::vector<CacheEntry> cache(Precision kv, int /*tp*/, const Storage& /*storage*/) const {
    const std::int64_t waiting = ratio > 1 ? 4 * compressor_width() * ratio * groups_in_entry() : 0;
    const CacheEntry latest{CacheEntry::Keeps::buffer,
                            entry_bytes(is_wide(kv) ? kv : Precision::fp8) * window +
                                Bytes(static_cast<double>(waiting))};
    if (!stores_entries()) return {latest};
    return {latest,
            {CacheEntry::Keeps::all_tokens,
             (entry_bytes(kv) + index_key_bytes(index_dim, kv)) / ratio}};
  }

  bool operator==(const Compressed&) const = default;
};

}  // namespace rackcast
