# Dimensions from the config.json of nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-FP8.
layers: 88
hidden: 4096
vocabulary: 131072
max_context: 262144
mtp_layers: 1
pattern:
  - {blocks: feed_forward, gated: false, experts: 512, expert_hidden: 2688, expert_latent: 1024,
     top_k: 22, shared_hidden: 5376}
  - {blocks: attention, heads: 32, kv_heads: 2, head_dim: 128, at: [7, 16, 25, 36, 47, 58, 69, 78]}
  - {blocks: attention, attention: mamba2, heads: 128, kv_heads: 8, head_dim: 64, state_dim: 128,
     conv_width: 4,
     at: [0, 2, 4, 6, 9, 11, 13, 15, 18, 20, 22, 24, 27, 29, 31, 33, 35, 38, 40, 42, 44, 46, 49,
         51, 53, 55, 57, 60, 62, 64, 66, 68, 71, 73, 75, 77, 80, 82, 84, 86]}
checkpoints:
  - {weights: bf16}
  - {weights: fp8}
