# What public benchmarks set on an engine where their tables have no column for it.
trtllm:
  # attention_dp_config in InferenceX's launch scripts and in TensorRT-LLM's recipes.
  several_ranks: {dp_balancing: true, dp_balancing_wait_steps: 0, dp_balancing_timeout_steps: 60}
