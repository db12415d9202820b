# MLPerf Inference's server limits (mlcommons/inference_policies at ac93e89).
ttft: {p99: 3000 ms}
tpot: {p99: 80 ms}
