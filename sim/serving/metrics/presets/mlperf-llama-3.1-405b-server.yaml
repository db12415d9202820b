# MLPerf Inference's server limits (mlcommons/inference_policies at ac93e89).
ttft: {p99: 6000 ms}
tpot: {p99: 175 ms}
