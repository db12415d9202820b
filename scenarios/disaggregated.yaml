# Sixteen GPUs as one pool, or as a prefill pool and a decode pool. Apart, long prompts no longer
# stall the decodes (see ITL p99), and TTFT pays for the KV hand-over.
model: llama-3.1-70b
precision: fp8
cluster: hgx-h200
deployment:
  prefill: {replicas: 4, tp: 2}
  decode: {tp: 8}
workload: {rate: 3, input_tokens: {median: 6000, p99: 16000}, output_tokens: 400}
slo: {ttft: {p90: 3 s}, itl: {p99: 50 ms}}
sweep:
  deployment:
    - {replicas: 2, tp: 8}
    - {prefill: {replicas: 4, tp: 2}, decode: {tp: 8}}
