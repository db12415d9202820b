# Dimensions from the config.json of openai/gpt-oss-20b.
preset: gpt-oss-120b
layers: 24
experts: 32
