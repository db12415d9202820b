# Dimensions from the config.json of deepseek-ai/DeepSeek-V4-Flash.
layers: 43
hidden: 4096
vocabulary: 129280
max_context: 1048576
mtp_layers: 1
residual: {streams: 4}
attention: compressed
head_dim: 512
rope_dim: 64
out_rank: 1024
window: 128
top_k: 6
heads: 64
q_rank: 1024
out_groups: 8
experts: 256
expert_hidden: 2048
shared_hidden: 2048
pattern:
  - {ratio: 4, index_heads: 64, index_dim: 128, index_top_k: 512}
  - {ratio: 128}
  - {at: [0, 1]}
checkpoints:
  - {weights: mxfp4, attention: fp8_block, dense: fp8_block, shared_experts: fp8_block, kv: fp8}
