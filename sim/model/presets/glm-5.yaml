# Dimensions from the config.json of zai-org/GLM-5-FP8.
layers: 78
hidden: 6144
vocabulary: 154880
max_context: 202752
mtp_layers: 1
attention: sparse
heads: 64
q_rank: 2048
kv_rank: 512
rope_dim: 64
nope_dim: 192
value_dim: 256
index_heads: 32
index_dim: 128
index_top_k: 2048
dense_layers: 3
ffn_hidden: 12288
experts: 256
expert_hidden: 2048
top_k: 8
shared_hidden: 2048
checkpoints:
  - {weights: bf16}
  - {weights: fp8_block}  # zai-org/GLM-5-FP8
  - {weights: nvfp4, attention: bf16}  # nvidia/GLM-5-NVFP4
  - {weights: mxfp4_a4, attention: bf16}  # amd/GLM-5.1-MXFP4
