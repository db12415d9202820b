# How each engine counts a GPU's memory. Later rules win. memory_model.cpp says what each key means.

# The driver's part is nvidia-smi's total less the total in PyTorch's out-of-memory messages: 79.19 GiB
# on H100, 79.25 on A100, 139.80 on H200 and 178.35 on B200. Other GPUs are taken to be like these.
# The context is a typical size. The graphs are vLLM's own estimate for 51 sizes (its PR 48214).
- defaults:
    driver: 0.46 GiB
    context: 0.55 GiB
    graphs: 0.44 GiB
    logit: 4 B
    exchange_buffer: 1 GiB  # VLLM_DEEPEP_BUFFER_SIZE_MB
    low_latency_tokens: 128
- {memory_from: 70 GiB, architecture: ampere, defaults: {driver: 0.75 GiB}}
- {memory_from: 90 GiB, defaults: {driver: 0.6 GiB}}
- {memory_from: 160 GiB, defaults: {driver: 0.71 GiB}}

# vLLM: v1/worker/gpu_worker.py and the sampler that its profile runs, which sorts the vocabulary in
# 0.11: 16-bit logits, a 32-bit copy, and the sort's keys and 64-bit indices with their workspace.
- scheduler: vllm
  defaults:
    libraries: 0.25 GiB   # Fitted to start-up logs of 0.19 on H100 (llm-d-planner, Apache-2.0),
    collectives: 1.83 GiB  # as this is.
    logit: 38 B
    low_latency_tokens: 256  # VLLM_MOE_DP_CHUNK_SIZE
    keeps_every_slot: true  # workspace_shapes in model_executor/layers/fused_moe/
    expert_chunk_tokens: 32768  # VLLM_FUSED_MOE_CHUNK_SIZE
    layer_group_slack: 1  # v1/core/kv_cache_utils.py
- scheduler: vllm
  release_from: "0.19"
  defaults:
    logit: 14.5 B  # Fitted to the same logs.
    keeps_workspace: true  # v1/worker/workspace.py
    expert_chunk_tokens: 0
    opens_collectives_first: true  # Its exchange then needs no communicator of PyTorch's.
    layer_group_slack: 1.5
# FlashInfer's experts ask for no such workspace, and plug-ins bring experts of their own.
- {scheduler: vllm, architecture: blackwell, defaults: {keeps_every_slot: false}}
- {scheduler: vllm, architecture: tpu, defaults: {keeps_every_slot: false}}
- {scheduler: vllm, architecture: gaudi, defaults: {keeps_every_slot: false}}
- {scheduler: vllm, architecture: neuron, defaults: {keeps_every_slot: false}}
# config/compilation.py and v1/worker/extensible_kv_cache.py. The fitted sizes stay those of 0.19.
- scheduler: vllm
  release_from: "0.26"
  defaults: {profiles_graphs: true, low_latency_sizing: budget, checks_state_blocks: true}
- {scheduler: vllm, release_from: "0.36", defaults: {margin: 1 GiB, margin_share: 0.75}}
- {scheduler: vllm, release_from: "0.36", architecture: cdna3, defaults: {margin: 2 GiB}}
- {scheduler: vllm, release_from: "0.36", architecture: cdna4, defaults: {margin: 2 GiB}}

# SGLang: server_args.py and model_runner.py, which in 1.0 are arg_groups/memory_hook.py and
# mem_cache/kv_cache_configurator.py.
- scheduler: sglang
  defaults:
    collectives: 1.25 GiB  # A typical size, not fitted.
    low_latency_sizing: batch
    window_pool_ratio: 0.8  # swa_full_tokens_ratio
    state_pool_ratio: 0.9  # mamba_full_memory_ratio
    cached_state_slots: 2
    state_checkpoint_tokens: 64  # The chunk of its linear-attention kernels.
    reserve:
      fixed: 512 MiB
      per_token: 1.5 MiB
      per_gpu: 128 MiB
      per_graph_token: 2 MiB
      per_dp_graph_token: 4.5 MiB  # Its figure for graphs of over 300 tokens; it has 3 for smaller.
      speculation: 2 GiB
      encoder_factor: 0.95
      # Ours. With many dp ranks the formula leaves nothing, and operators state a fraction.
      least_fraction: 0.7
- {scheduler: sglang, memory_from: 60 GiB, defaults: {reserve: {least: 10 GiB}}}
- scheduler: sglang
  release_from: "0.5.10"
  defaults:
    reserve: {prefill_graphs: 464 MiB, speculation: 4 GiB}  # 58 sizes at 8 MiB
- scheduler: sglang
  release_from: "1.0"
  defaults:
    overlap_state_slots: 2
    reserve: {speculation: 0 GiB, low_latency: 2 GiB}

# TensorRT-LLM: _torch/pyexecutor/_util.py. No start-up log was seen, so one estimate stands for its
# workspaces, collectives and graphs. It gives every sequence of its limit a state. The ratio only
# bounds the default limit, and is ours.
- scheduler: trtllm
  defaults: {libraries: 3 GiB, graphs: 0 GiB, state_pool_ratio: 1, state_checkpoint_tokens: 256}

- {scheduler: atom, defaults: {libraries: 0.25 GiB, collectives: 1.83 GiB}}  # Taken to be as vLLM.
- {scheduler: static, defaults: {libraries: 0.25 GiB, collectives: 1.83 GiB}}  # As vLLM.
