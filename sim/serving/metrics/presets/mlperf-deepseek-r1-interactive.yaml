# MLPerf Inference's interactive limits (mlcommons/inference_policies at ac93e89).
ttft: {p99: 1500 ms}
tpot: {p99: 15 ms}
