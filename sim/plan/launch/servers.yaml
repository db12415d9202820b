# What starting each engine's server takes, beyond its settings.
#   images: the makers' container images, by release and by the start of a GPU's architecture.
#   context_margin: tokens of the context length that no request may use.
#   low_latency_tokens: a rank's default room for one step in DeepEP's low-latency mode.
#   kv_types: its words for the narrow caches that its rules allow.
vllm:
  kv_types: {fp8: fp8, int8: int8_per_token_head, nvfp4: nvfp4}
  images:
    "0.11": {cdna: null, other: "vllm/vllm-openai:v0.11.0"}
    "0.19": {cdna: "vllm/vllm-openai-rocm:v0.19.0", other: "vllm/vllm-openai:v0.19.0"}
    "0.26": {cdna: "vllm/vllm-openai-rocm:v0.26.0", other: "vllm/vllm-openai:v0.26.0"}
    "0.36": {cdna: "vllm/vllm-openai-rocm:v0.36.0", other: "vllm/vllm-openai:v0.36.0"}
  router_image: "vllm/vllm-router:v0.1.17"
  context_margin: 0
  low_latency_tokens: 256  # config/scheduler.py; VLLM_MOE_DP_CHUNK_SIZE up to 0.19
sglang:
  kv_types: {fp8: fp8_e4m3, nvfp4: nvfp4}
  images:  # Those for AMD's GPUs are named for one GPU and one ROCm each.
    "0.5.5": {cdna: null, other: "lmsysorg/sglang:v0.5.5"}
    "0.5.10": {cdna: null, other: "lmsysorg/sglang:v0.5.10"}
    "1.0": {cdna: null, other: "lmsysorg/sglang:v1.0.1"}
  router_image: "lmsysorg/sgl-model-gateway:v0.3.2"
  context_margin: 6  # managers/tp_worker.py
  low_latency_tokens: 128  # SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK in environ.py
trtllm:
  kv_types: {fp8: fp8, nvfp4: nvfp4}
  images:
    "1.2": {cdna: null, other: "nvcr.io/nvidia/tensorrt-llm/release:1.2.0"}
    "1.3": {cdna: null, other: "nvcr.io/nvidia/tensorrt-llm/release:1.3.0"}
  router_image: "vllm/vllm-router:v0.1.17"  # In front of one pool, for which it has no router.
  context_margin: 0
  low_latency_tokens: 0  # It follows the token budget.
atom:
  kv_types: {fp8: fp8}
  images:  # Each is named for one ROCm and one PyTorch.
    "0.1.3": {cdna: null, other: null}
  router_image: "vllm/vllm-router:v0.1.17"
  context_margin: 0
  low_latency_tokens: 0
