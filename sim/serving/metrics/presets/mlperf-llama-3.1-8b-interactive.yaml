# MLPerf Inference's interactive limits (mlcommons/inference_policies at ac93e89).
ttft: {p99: 500 ms}
tpot: {p99: 30 ms}
