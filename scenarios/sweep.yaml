# Every layout of Qwen3-32B on one H200 server, from 4 users to 256: speed against efficiency.
model: qwen3-32b
precision: fp8
cluster: {preset: hgx-h200, nodes: 1}
workload:
  concurrency: 64
  input_tokens: {median: 1000, p99: 4000}
  output_tokens: 200
slo: {ttft: {p90: 2 s}, tpot: {p99: 30 ms}}
sweep:
  deployment: auto
  workload.concurrency: {from: 4, to: 256, factor: 4}
