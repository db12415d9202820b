# Dimensions from the config.json of deepseek-ai/DeepSeek-V4-Pro.
layers: 61
hidden: 7168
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
heads: 128
q_rank: 1536
out_groups: 16
experts: 384
expert_hidden: 3072
shared_hidden: 3072
pattern:
  - {ratio: 4, index_heads: 64, index_dim: 128, index_top_k: 1024}
  - {ratio: 128}
  - {at: [0], ratio: 128}
checkpoints:
  - {weights: mxfp4, attention: fp8_block, dense: fp8_block, shared_experts: fp8_block, kv: fp8}
  # nvidia/DeepSeek-V4-Pro-NVFP4
  - {weights: nvfp4, attention: fp8_block, shared_experts: fp8_block, kv: fp8}
