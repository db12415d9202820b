# AMD Instinct MI325X. Its 256 MiB Infinity Cache is not modelled.
chip: mi325x
sibling: mi300x
architecture: cdna3
memory: 256 GiB
memory_bandwidth: 6 TB/s
peak: {bf16: 1307 TFLOPS, fp8: 2615 TFLOPS, int8: 2615 TFLOPS}
sustained: 0.601  # The best measured bf16 GEMM is 784.9 TFLOPS.
sms: 304
l2: 32 MiB
tile: [256, 256]
power: 1000 W
source: >-
  rates, memory and bandwidth: SemiAnalysis InferenceX-app@77ca49a;
  best GEMM: stas00/ml-engineering@744d01e;
  INT8 is taken to equal FP8
