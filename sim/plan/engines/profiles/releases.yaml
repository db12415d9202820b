# Which release a measured run had, where its version is missing, is a name such as "nightly", or is
# below `versions_from`: the last one whose date is not after the run's. Each date lies about halfway
# between two releases.
vllm:
  dates: {"0.11": 2000-01-01, "0.19": 2026-01-01, "0.26": 2026-06-01, "0.36": 2026-10-15}
sglang:
  dates: {"0.5.5": 2000-01-01, "0.5.10": 2026-01-20, "1.0": 2026-08-15}
trtllm:
  versions_from: "1.0"  # Lower ones are Dynamo's.
  dates: {"1.2": 2000-01-01, "1.3": 2026-02-15}
