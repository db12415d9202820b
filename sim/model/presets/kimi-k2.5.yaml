# Dimensions from the config.json of moonshotai/Kimi-K2.5.
layers: 61
hidden: 7168
vocabulary: 163840
max_context: 262144
vision: {layers: 27, hidden: 1152, heads: 16, ffn_hidden: 4304, patch: 14, most_tokens: 4096}
attention: latent
heads: 64
q_rank: 1536
kv_rank: 512
rope_dim: 64
nope_dim: 128
value_dim: 128
dense_layers: 1
ffn_hidden: 18432
experts: 384
expert_hidden: 2048
top_k: 8
shared_hidden: 2048
checkpoints:
  - {weights: int4, group: 32, int4_bits: 4.5, attention: bf16, dense: bf16, shared_experts: bf16}
  - {weights: nvfp4, attention: bf16}  # nvidia/Kimi-K2.5-NVFP4
  - {weights: mxfp4_a4, attention: bf16}  # amd/Kimi-K2.5-MXFP4
