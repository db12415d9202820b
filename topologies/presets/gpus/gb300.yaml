# One GPU of an NVIDIA GB300 NVL72 rack. The SM count and INT8 rate are weakly sourced; the L2 size
# is GB200's.
chip: gb300
sibling: gb200
architecture: blackwell
memory: 284208 MiB
memory_bandwidth: 8 TB/s
peak: {bf16: 2500 TFLOPS, fp8: 5000 TFLOPS, int8: 165 TFLOPS, fp4: 15000 TFLOPS}
sms: 152
l2: 126 MiB
tile: [128, 256]
paired_sms: true
power: 1400 W
draw: {idle: 0.15, busy: 0.2, memory: 0.75, math: 1.2}  # GB200's watts
source: >-
  rates and bandwidth: SemiAnalysis InferenceX-app@77ca49a;
  memory: ai-dynamo/aiconfigurator@095f58a;
  INT8: verda.com/blog/gb300-nvl72-architecture
