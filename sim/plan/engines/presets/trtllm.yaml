# TensorRT-LLM. Defaults are from its llm_args.py and capacityScheduler.cpp, except that CUDA graphs
# are padded and captured for every batch size, as in its tuning guides and all measured runs.
kernels: trtllm
scheduler: trtllm
max_batch_tokens: 8192
max_batch_size: 2048
chunked_prefill: false
admission: completion  # GUARANTEED_NO_EVICT; `prompt` is MAX_UTILIZATION
memory_fraction: 0.9
memory_rule: free
block_tokens: 32
frees_windows: false  # unless max_attention_window is set
cuda_graph_tokens: 2048
tensor_reduce: fused_all_reduce
batch_wait_fill: 0.85
dp_balancing_timeout_steps: 50
dp_balancing_wait_steps: 10
exchange_sms: 20  # DeepEP's default
# From _torch/modules/fused_moe/quantization.py. Its sparse attention reads plain fp8 latents.
storage: {latent_copy: quantised, mxfp4_hidden_multiple: 128, mxfp4_width_multiple: 128}
# Its KV cache manager moves a block to host memory when it evicts it, and back before a step.
kv_tier_rules: {writes_on_eviction: true, loads_in_step: true}
by_gpu:
  # trtllm-serve takes a request's priority since pull request 15329.
  - {release_from: "1.3", defaults: {priority_scheduling: true}}
