# Dimensions from the config.json of Qwen/Qwen3-Next-80B-A3B-Instruct.
layers: 48
hidden: 2048
vocabulary: 151936
max_context: 262144
mtp_layers: 1
experts: 512
expert_hidden: 512
top_k: 10
shared_hidden: 512
pattern:
  - {count: 3, attention: delta, heads: 32, kv_heads: 16, head_dim: 128, conv_width: 4}
  - {count: 1, heads: 16, kv_heads: 2, head_dim: 256, output_gate: true, qk_norm: head}
