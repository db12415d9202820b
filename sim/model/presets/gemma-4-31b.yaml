# Dimensions from the config.json of nvidia/Gemma-4-31B-IT-NVFP4.
layers: 60
hidden: 5376
vocabulary: 262144
max_context: 262144
tied_embeddings: true
encoder_parameters: 575612928
vision: {layers: 27, hidden: 1152, heads: 16, ffn_hidden: 4304, gated: true, patch: 16, merge: 3,
         pools: true, least_tokens: 280, most_tokens: 280}
heads: 32
qk_norm: head
ffn_hidden: 21504
pattern:
  - {count: 5, kv_heads: 16, head_dim: 256, window: 1024}
  - {count: 1, kv_heads: 4, head_dim: 512, keys_are_values: true}
checkpoints:
  - {weights: bf16}
  - {weights: nvfp4, attention: bf16}
