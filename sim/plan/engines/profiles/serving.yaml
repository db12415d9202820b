format: 1
rackcast: "0.1.0"
sources:
  - {file: serving/closed-loop.csv, rows: 1416}
engines:
  sglang:
    timing:
      step_time: 426 us
      sequence_time: 15.67 us
      call_overlap: 7.156 us
      small_kernel_time: 3.194 us
      launch_time: 56.56 us
      launch_exposure: 0.9252
      request_latency: 12850 us
      request_time: 243.1 us
      prompt_token_time: 2.55 us
      handover_latency: 65740 us
      stream_time: 162.9 us
      unfused_traffic: 0.418
      expert_skew: 0.9936
      own_gemm_kernels: 0.1882
      own_expert_kernels: 0
      gemm_overhead_factor: 0.4902
      attention_overhead_factor: 1.085
      large_gemm_factor: 1.111
      small_expert_factor: 0.9162
      large_expert_factor: 1.159
      collective_factor: 1.236
    single_pool_error:
      ttft: [0.864, 2.495]
      tpot: [0.8575, 1.245]
    disaggregated_error:
      ttft: [0.7042, 2.693]
      tpot: [0.8871, 1.21]
  trtllm:
    timing:
      step_time: 254.3 us
      sequence_time: 5.132 us
      call_overlap: 10.81 us
      small_kernel_time: 1.495 us
      launch_time: 43.71 us
      launch_exposure: 0.5267
      request_latency: 7974 us
      request_time: 1088 us
      prompt_token_time: 2.142 us
      handover_latency: 0 us
      stream_time: 402.8 us
      unfused_traffic: 0.1723
      expert_skew: 1.26
      own_gemm_kernels: 0.2791
      own_expert_kernels: 0.4377
      gemm_overhead_factor: 1.184
      attention_overhead_factor: 1.566
      large_gemm_factor: 1.128
      small_expert_factor: 0.9543
      large_expert_factor: 1.121
      collective_factor: 1.289
    single_pool_error:
      ttft: [0.8652, 2.015]
      tpot: [0.8824, 1.186]
    disaggregated_error:
      ttft: [0.8457, 13.2]
      tpot: [0.8954, 1.223]
  vllm:
    timing:
      step_time: 235.6 us
      sequence_time: 6.501 us
      call_overlap: 5.758 us
      small_kernel_time: 3.36 us
      launch_time: 29.23 us
      launch_exposure: 0.4595
      request_latency: 11460 us
      request_time: 766.5 us
      prompt_token_time: 2.929 us
      handover_latency: 55250 us
      stream_time: 288.6 us
      unfused_traffic: 0.7765
      expert_skew: 0.4175
      own_gemm_kernels: 0.4065
      own_expert_kernels: 0.8283
      gemm_overhead_factor: 0.8502
      attention_overhead_factor: 2.015
      large_gemm_factor: 1.218
      small_expert_factor: 0.8263
      large_expert_factor: 1.48
      collective_factor: 1.168
    single_pool_error:
      ttft: [0.8611, 1.407]
      tpot: [0.9185, 1.16]
    disaggregated_error:
      ttft: [0.7968, 6.806]
      tpot: [0.8951, 1.223]
  summary:
    - engine: sglang
      rows: 330
      held_out_tpot_mean_pct: 11.7
      held_out_tpot_median_pct: 9
      held_out_tpot_bias_pct: -3.2
      held_out_ttft_mean_pct: 27.4
      held_out_ttft_median_pct: 19.5
      held_out_ttft_bias_pct: -10.5
    - engine: trtllm
      rows: 551
      held_out_tpot_mean_pct: 9.2
      held_out_tpot_median_pct: 6
      held_out_tpot_bias_pct: -1.4
      held_out_ttft_mean_pct: 23.8
      held_out_ttft_median_pct: 14.1
      held_out_ttft_bias_pct: -6.5
    - engine: vllm
      rows: 535
      held_out_tpot_mean_pct: 6.6
      held_out_tpot_median_pct: 4.5
      held_out_tpot_bias_pct: -0.8
      held_out_ttft_mean_pct: 14.4
      held_out_ttft_median_pct: 11.3
      held_out_ttft_bias_pct: -4.3
