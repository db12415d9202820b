# Dimensions from the config.json of MiniMaxAI/MiniMax-M3.
layers: 60
hidden: 6144
vocabulary: 200064
max_context: 1048576
mtp_layers: 1
heads: 64
kv_heads: 4
head_dim: 128
qk_norm: head
dense_layers: 3
ffn_hidden: 12288
experts: 128
expert_hidden: 3072
top_k: 4
shared_hidden: 3072
pattern:
  - {attention: block_sparse, index_heads: 4, index_dim: 128, index_block: 128, index_top_k: 16}
  - {at: [0, 1, 2]}
