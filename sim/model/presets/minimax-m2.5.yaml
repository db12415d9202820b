# Dimensions from the config.json of MiniMaxAI/MiniMax-M2.5.
layers: 62
hidden: 3072
vocabulary: 200064
max_context: 196608
mtp_layers: 3
heads: 48
kv_heads: 8
head_dim: 128
qk_norm: layer
experts: 256
expert_hidden: 1536
top_k: 8
checkpoints:
  - {weights: fp8_block}
  - {weights: nvfp4, attention: bf16}  # nvidia/MiniMax-M2.5-NVFP4
  - {weights: mxfp4_a4, attention: bf16}  # amd/MiniMax-M2.5-MXFP4
