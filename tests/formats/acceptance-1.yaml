format: 1
rackcast: "0.1.0"
winner: hgx-h100
candidates:
  - cluster: hgx-h100
    gpu: h100
    gemm:
      - {dtype: bf16, least_tflops: 631, predicted_tflops: 743, standing: calibrated, side: 8192}
    all_reduce:
      - nodes: 1
        gpus: 8
        bytes: 1073741824
        least_bus_gb_per_s: 399
        predicted_bus_gb_per_s: 469.4
        standing: calibrated
    scenario:
      format: 1
      model: llama-3.1-8b
      cluster: {preset: hgx-h100, nodes: 1}
      deployment: {replicas: 8, tp: 1}
      workload: {rate: 2, arrivals: poisson, requests: 1000, input_tokens: 1000, output_tokens: 11}
      slo:
        ttft: {p90: 100 ms}
        tpot: {mean: 20 ms}
      seed: 1
