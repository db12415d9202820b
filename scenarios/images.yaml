# Scanned pages: two images and a question in each request, with one GPU for the vision tower.
model: qwen3-vl-8b
cluster: hgx-h100
deployment: {replicas: 7, encode: {replicas: 1}}
workload:
  rate: 20
  images: {count: 2, width: 1024, height: 1024}
  input_tokens: {median: 100, p99: 600}
  output_tokens: 300
slo: {ttft: {p99: 1 s}, tpot: {p99: 30 ms}}
