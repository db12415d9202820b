# Dimensions from the config.json of moonshotai/Kimi-K3.
layers: 93
hidden: 7168
vocabulary: 163840
max_context: 1048576
vision: {layers: 27, hidden: 1024, heads: 12, head_dim: 128, ffn_hidden: 4096, patch: 14}
residual: {saved_every: 12}
heads: 96
dense_layers: 1
ffn_hidden: 33792
experts: 896
expert_hidden: 3072
expert_latent: 3584
top_k: 16
shared_hidden: 6144
q_rank: 1536
kv_rank: 512
rope_dim: 64
nope_dim: 128
value_dim: 128
output_gate: true
pattern:
  - {count: 3, attention: kda, head_dim: 128, conv_width: 4, full_rank_gate: true}
  - {count: 1, attention: latent}
  - {at: [92], attention: latent}
checkpoints:
  - {weights: mxfp4, attention: bf16, dense: bf16, shared_experts: bf16}
