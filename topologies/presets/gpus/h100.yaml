# NVIDIA H100 SXM.
chip: h100
architecture: hopper
memory: 81559 MiB
memory_bandwidth: 3.35 TB/s
peak: {bf16: 989 TFLOPS, fp8: 1979 TFLOPS, int8: 1979 TFLOPS}
sustained: 0.803  # The best measured bf16 GEMM is 794.5 TFLOPS.
sms: 132
l2: 50 MiB
tile: [128, 256]
power: 700 W
draw: {memory: 0.46}  # H200's, with the same energy for each byte
source: >-
  rates, memory and bandwidth: SemiAnalysis InferenceX-app@77ca49a;
  best GEMM: stas00/ml-engineering@744d01e;
  INT8 is taken to equal FP8
