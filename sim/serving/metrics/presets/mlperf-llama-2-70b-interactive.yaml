# MLPerf Inference's interactive limits (mlcommons/inference_policies at ac93e89).
ttft: {p99: 450 ms}
tpot: {p99: 40 ms}
