# Dimensions from the config.json of Qwen/Qwen3-VL-8B-Instruct.
preset: qwen3-8b
max_context: 262144
encoder_parameters: 575889408
vision: {layers: 27, hidden: 1152, heads: 16, ffn_hidden: 4304, patch: 16, mergers: 4,
         least_tokens: 64, most_tokens: 16384}
