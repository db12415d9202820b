# A chat service: Llama 70B in FP8 on two H200 servers.
model: llama-3.1-70b
precision: fp8
cluster: {preset: hgx-h200, nodes: 2}
deployment: {replicas: 2, tp: 8}
workload:
  rate: 12
  input_tokens: {median: 1000, p99: 8000}
  output_tokens: 256
slo: {ttft: {p99: 2 s}, tpot: {p99: 50 ms}}
