# What to buy for 400 developers at work with a coding agent, and how much memory for their KV.
model: minimax-m2.5
precision: {weights: fp8, kv: fp8}
engine:
  preset: vllm
  kv_tiers:
    - {name: host, size: 256 GB}  # the most for each GPU; less is tried too
workload: {preset: coding-agent, concurrency: 400}
slo: {ttft: {p90: 5 s}, tpot: {p90: 50 ms}}
candidates: [hgx-h100]
prices: {memory: 8 USD/GB}
