# Dimensions from the config.json of Qwen/Qwen3.5-397B-A17B.
layers: 60
hidden: 4096
vocabulary: 248320
max_context: 262144
vision: {layers: 27, hidden: 1152, heads: 16, ffn_hidden: 4304, patch: 16, least_tokens: 64,
         most_tokens: 16384}
mtp_layers: 1
experts: 512
expert_hidden: 1024
top_k: 10
shared_hidden: 1024
pattern:
  - {count: 3, attention: delta, heads: 64, kv_heads: 16, head_dim: 128, conv_width: 4}
  - {count: 1, heads: 32, kv_heads: 2, head_dim: 256, output_gate: true, qk_norm: head}
checkpoints:
  - {weights: bf16}
  - {weights: nvfp4, attention: bf16, shared_experts: bf16}  # nvidia/Qwen3.5-397B-A17B-NVFP4
  - {weights: mxfp4_a4, attention: bf16, shared_experts: bf16}  # amd/Qwen3.5-397B-A17B-MXFP4
