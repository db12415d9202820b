# MLPerf Inference's server limits (mlcommons/inference_policies at ac93e89).
ttft: {p99: 2000 ms}
tpot: {p99: 100 ms}
