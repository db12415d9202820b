# MLPerf Inference's interactive limits (mlcommons/inference_policies at ac93e89).
ttft: {p99: 4500 ms}
tpot: {p99: 80 ms}
