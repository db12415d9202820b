# NVIDIA B200 SXM. NVIDIA's datasheet has 7.7 TB/s; the L2 size is GB200's.
chip: b200
architecture: blackwell
memory: 183359 MiB
memory_bandwidth: 8 TB/s
peak: {bf16: 2250 TFLOPS, fp8: 4500 TFLOPS, int8: 4500 TFLOPS, fp4: 9000 TFLOPS}
sustained: 0.776  # The best measured bf16 GEMM is 1745 TFLOPS.
sms: 148
l2: 126 MiB
tile: [128, 256]
paired_sms: true
power: 1000 W
draw: {idle: 0.24, busy: 0.31, memory: 0.73, math: 1.83}  # scripts/fit-power.py
source: >-
  rates, memory and bandwidth: SemiAnalysis InferenceX-app@77ca49a;
  best GEMM: stas00/ml-engineering@744d01e;
  INT8 is taken to equal FP8
