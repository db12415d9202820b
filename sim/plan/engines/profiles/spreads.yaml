# How far a fit from priors lets each parameter of an engine's timing move: the standard deviation of
# a group's factor, in its logarithm, is the field's figure times the level's.
fields:
  step_time: 0.7
  sequence_time: 0.8
  call_overlap: 0.5
  small_kernel_time: 0.4
  launch_time: 0.4
  launch_exposure: 0.6
  request_latency: 0.6
  # These two set how many requests a front end can take, which the runs seldom come near.
  request_time: 0.1
  prompt_token_time: 0.15
  handover_latency: 0.8
  stream_time: 0.8
  unfused_traffic: 0.5
  expert_skew: 0.6
  own_gemm_kernels: 0.4
  own_expert_kernels: 0.4
  gemm_overhead_factor: 0.4
  attention_overhead_factor: 0.4
  large_gemm_factor: 0.12
  small_expert_factor: 0.15
  large_expert_factor: 0.2
  collective_factor: 0.25
  collective_latency_factor: 0.3
  network_factor: 0.4
  rank_wait: 0.3
  expert_overhead_factor: 0.05
  small_gemm_factor: 0.1
  decode_attention_factor: 0.2
  head_kernel_factor: 0.5
  prompt_launch_factor: 0.6
  planning_launches: 0.7
  real_text_skew: 0.4
  verify_time: 0.7
  draft_time: 0.7
  cold_start: 1.5
levels:
  # Engines speculate in such different ways that one's runs say nothing of another's. Nor do one
  # vendor's of the other's: vLLM's runs on AMD draft with ATOM's models.
  all: {others: 0.16, cold_start: 0.3, verify_time: 0, draft_time: 0}
  engine: {others: 0.2, cold_start: 0.8, verify_time: 0, draft_time: 0, prompt_token_time: 1,
           network_factor: 0.7}
  vendor: {others: 0.15, verify_time: 0, draft_time: 0}
  engine_on_vendor: {others: 0.15, cold_start: 0.45, verify_time: 0.7, draft_time: 0.7}
  architecture: {others: 0.3, verify_time: 0, draft_time: 0}
  # What newer kernels, and more fusion, change.
  engine_on_architecture: {others: 0, step_time: 0.7, small_kernel_time: 0.7, launch_time: 0.7,
                           small_expert_factor: 0.7, large_expert_factor: 0.7, cold_start: 0.7}
  # Narrow, because a release's runs are often of one model, whose error would pass for the release's.
  releases: {others: 0, step_time: 0.12, small_kernel_time: 0.12, launch_time: 0.15,
             small_expert_factor: 0.12, large_expert_factor: 0.15, cold_start: 0.18}
