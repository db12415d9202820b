# One GPU of an NVIDIA GB200 NVL72 rack. The SM count is weakly sourced.
chip: gb200
architecture: blackwell
memory: 189471 MiB
memory_bandwidth: 8 TB/s
peak: {bf16: 2500 TFLOPS, fp8: 5000 TFLOPS, int8: 5000 TFLOPS, fp4: 10000 TFLOPS}
sustained: 0.729  # The best measured bf16 GEMM is 1822 TFLOPS.
sms: 152
l2: 126 MiB
tile: [128, 256]
paired_sms: true
power: 1200 W
draw: {idle: 0.17, busy: 0.23, memory: 0.87, math: 1.4}  # scripts/fit-power.py
source: >-
  rates, memory and bandwidth: SemiAnalysis InferenceX-app@77ca49a;
  best GEMM: stas00/ml-engineering@744d01e;
  INT8 is taken to equal FP8
