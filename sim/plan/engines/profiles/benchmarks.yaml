# What public benchmarks set on an engine where their tables have no column for it.
trtllm:
  # attention_dp_config in InferenceX's launch scripts and in TensorRT-LLM's recipes.
  several_ranks: {dp_balancing: true, dp_balancing_wait_steps: 0, dp_balancing_timeout_steps: 60}
# AMD's nightly runs, from .github/benchmark of ROCm/ATOM. An entry holds for the rows on its GPU,
# within its dates, whose `checkpoint` has its text, so that nobody's own runs take it by chance.
atom:
  launches:
    - {gpu: mi355x, dates: [2026-08-01, 2026-08-31], checkpoint: GLM-5.2,
       set: {engine.quantised_all_reduce: true, precision.attention: fp8}}
vllm:
  launches:
    - {gpu: mi355x, dates: [2026-03-01, 2026-08-31], checkpoint: /,
       set: {engine.quantised_all_reduce: true}}
