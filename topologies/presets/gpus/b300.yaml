# NVIDIA B300 SXM. The SM count and INT8 rate are weakly sourced; the L2 size is GB200's.
chip: b300
sibling: b200
architecture: blackwell
memory: 275040 MiB
memory_bandwidth: 8 TB/s
peak: {bf16: 2250 TFLOPS, fp8: 4500 TFLOPS, int8: 150 TFLOPS, fp4: 13500 TFLOPS}
sustained: 0.786  # The best measured bf16 GEMM is 1769 TFLOPS.
sms: 148
l2: 126 MiB
tile: [128, 256]
paired_sms: true
power: 1100 W
draw: {idle: 0.22, busy: 0.28, memory: 0.66, math: 1.66}  # B200's watts
source: >-
  rates, memory and bandwidth: SemiAnalysis InferenceX-app@77ca49a;
  best GEMM: stas00/ml-engineering@744d01e;
  INT8: verda.com/blog/gb300-nvl72-architecture
