# Written by release 0.1.0 from made-up rows: an all-reduce of 40 us and 100 GB/s, and a slow server.
format: 1
rackcast: "0.1.0"
sources:
  - {file: links.csv, rows: 11}
  - {file: runs.csv, rows: 2}
comm:
  format: 1
  summary:
    - cluster: hgx-h100
      library: nccl
      scope: inside a node or domain
      rows: 11
      physical_error_percent: 0.17
  clusters:
    - hardware:
        cluster: hgx-h100
        gpu: h100
        architecture: hopper
        scale_up: switch
        reduction: true
        spans_nodes: false
        scale_up_gb_s: 450
        nic_gb_s_per_gpu: 50
      libraries:
        - library: nccl
          between_islands: false
          parameters:
            ll_base_us: 7.112
            ll_hop_us: 2.334
            ll_share: 0.3998
            simple_efficiency: 0.71
            nvls_us: 40.02
            nvls_efficiency: 0.2505
            doubling_factor: 0.7416
          series:
            - op: all_reduce
              gpus: 8
              first_log2_size: 10
              factors: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
engines:
  vllm:
    timing:
      step_time: 1623 us
      sequence_time: 12.61 us
      call_overlap: 0 us
      small_kernel_time: 8.98 us
      launch_time: 30.99 us
      launch_exposure: 0.6159
      request_latency: 20010 us
      request_time: 1503 us
      prompt_token_time: 3.666 us
      handover_latency: 55250 us
      stream_time: 288.6 us
      unfused_traffic: 0.894
      expert_skew: 0.4175
      own_gemm_kernels: 0.498
      own_expert_kernels: 0.8283
      gemm_overhead_factor: 1.09
      attention_overhead_factor: 2.137
      large_gemm_factor: 1.29
      small_expert_factor: 0.8263
      large_expert_factor: 1.48
      collective_factor: 1.168
  summary:
    - engine: vllm
      rows: 2
      held_out_tpot_mean_pct: 28.5
      held_out_tpot_median_pct: 28.5
      held_out_tpot_bias_pct: -28.5
      held_out_ttft_mean_pct: 26
      held_out_ttft_median_pct: 26
      held_out_ttft_bias_pct: -26
