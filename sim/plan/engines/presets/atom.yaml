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
# models/deepseek_v4.py widens wo_a as it loads it.
storage: {vocabulary_multiple: 64, latent_copy: quantised, mxfp4_hidden_multiple: 256, mxfp4_width_multiple: 256,
          wide_batched_products: true}
# Its PrefillDelayer, which is on wherever dp is above 1: model_engine/prefill_delayer.py, utils/envs.py.
dp_balancing: true
dp_balancing_fill: 0.9
dp_balancing_timeout_steps: 200
dp_balancing_wait_steps: 10
