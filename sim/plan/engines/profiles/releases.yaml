# Which release a measured run had, where its version is missing, is a name such as "nightly", or is
# below `versions_from`: the last one whose date is not after the run's. The dates are about when
# public benchmarks took each one up.
vllm:
  dates: {"0.8": 2000-01-01, "0.11": 2025-09-01, "0.13": 2025-12-25, "0.15": 2026-02-01,
          "0.18": 2026-03-20, "0.19": 2026-04-03, "0.21": 2026-05-10, "0.26": 2026-07-01,
          "0.36": 2026-10-15}
sglang:
  dates: {"0.4": 2000-01-01, "0.5.3": 2025-08-15, "0.5.5": 2025-11-10, "0.5.8": 2026-01-25,
          "0.5.9": 2026-02-25, "0.5.10": 2026-04-01, "0.5.12": 2026-05-15, "1.0": 2026-08-15}
trtllm:
  versions_from: "1.0"  # Lower ones are Dynamo's.
  dates: {"1.1": 2000-01-01, "1.2": 2025-12-01, "1.3": 2026-02-15}
atom:
  dates: {"0.1.1": 2000-01-01, "0.1.2": 2026-03-15, "0.1.3": 2026-05-10}
