# ATOM, AMD's engine on its AITER kernels. Defaults are from its model_engine/arg_utils.py.
kernels: atom
scheduler: atom
max_batch_tokens: 16384
max_batch_size: 512
chunked_prefill: false
admission: prompt
memory_fraction: 0.9
memory_rule: total
block_tokens: 16
frees_windows: false
prefix_caching: false
cuda_graph_tokens: 256
storage: {vocabulary_multiple: 64, latent_copy: quantised, mxfp4_hidden_multiple: 256, mxfp4_width_multiple: 256}
