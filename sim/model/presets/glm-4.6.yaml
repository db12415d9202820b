# Dimensions from the config.json of zai-org/GLM-4.6. GLM-4.5 and GLM-4.7 have the same.
layers: 92
hidden: 5120
vocabulary: 151552
max_context: 202752
mtp_layers: 1
heads: 96
kv_heads: 8
head_dim: 128
qk_norm: head
dense_layers: 3
ffn_hidden: 12288
experts: 160
expert_hidden: 1536
top_k: 8
shared_hidden: 1536
