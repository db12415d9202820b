# What to buy for 400 developers at work with a coding agent, and how much memory for their KV.
model: minimax-m2.5
precision: {weights: fp8, kv: fp8}
engine:
  preset: vllm
  kv_tiers:
    - {name: host, size: 256 GB}
workload: {preset: coding-agent, concurrency: 400}
slo: {ttft: {p90: 3 s}, tpot: {p90: 40 ms}}
candidates: [hgx-h200, hgx-b200]
prices: {memory: 8 USD/GB}
