# Dimensions from the config.json of deepseek-ai/DeepSeek-R1.
layers: 61
hidden: 7168
vocabulary: 129280
max_context: 163840
mtp_layers: 1
attention: latent
heads: 128
q_rank: 1536
kv_rank: 512
rope_dim: 64
nope_dim: 128
value_dim: 128
dense_layers: 3
ffn_hidden: 18432
experts: 256
expert_hidden: 2048
top_k: 8
shared_hidden: 2048
checkpoints:
  - {weights: fp8_block}
  - {weights: nvfp4, attention: bf16, attention_output: nvfp4}  # As in nvidia/DeepSeek-V3.1-NVFP4
  - {weights: mxfp4_a4, attention: bf16}  # amd/DeepSeek-R1-0528-MXFP4
