# A company's whole plan: three services, an H100 cluster that it owns, three years and four quotes.
# The quotes are made up.  rackcast size scenarios/company.yaml --html plan.html --xlsx plan.xlsx
name: the company's three services
precision: {weights: fp8, kv: fp8}
services:
  chat:  # Customers, mostly in the evening.
    model: llama-3.1-70b
    workload:
      schedule:
        - {duration: 7 h, rate: 8}
        - {duration: 3 h, rate: 8, ramp_to: 25}
        - {duration: 7 h, rate: 25}
        - {duration: 2 h, rate: 25, ramp_to: 60}
        - {duration: 3 h, rate: 60}
        - {duration: 2 h, rate: 60, ramp_to: 8}
      input_tokens: {median: 1200, p99: 6000}
      output_tokens: {median: 250, p99: 1000}
    slo: {ttft: {p99: 2 s}, tpot: {p99: 50 ms}}
  code:  # Staff, in office hours.
    model: qwen3-32b
    workload:
      schedule:
        - {duration: 8 h, rate: 2}
        - {duration: 1 h, rate: 2, ramp_to: 40}
        - {duration: 8 h, rate: 40}
        - {duration: 1 h, rate: 40, ramp_to: 2}
        - {duration: 6 h, rate: 2}
      input_tokens: {median: 4000, p99: 16000}
      output_tokens: {median: 150, p99: 800}
    slo: {ttft: {p90: 1.5 s}, tpot: {p90: 40 ms}}
  reports:  # Whenever there is room.
    model: qwen3-32b
    workload: {requests: 500000, input_tokens: 5000, output_tokens: 400}
    deadline: 24 h
cluster: {preset: hgx-h100, nodes: 4}
candidates:
  - {name: h100, cluster: hgx-h100, prices: {server: 240k USD}}
  - {name: h200, cluster: hgx-h200, prices: {server: 290k USD}}
  - {name: b200, cluster: hgx-b200, prices: {server: 400k USD}}
  - {name: gb200, cluster: gb200-nvl72, prices: {rack: 3.4M USD}}
sizing:
  growth: [50%, 150%, 300%]
  discount_rate: 8%
  headroom: 10%
  reassign: true
  power_cap: 500 kW
prices: {nic: 1500 USD, switch: 35k USD, hosting: 160 USD/kW/month, electricity: 0.09 USD/kWh}
