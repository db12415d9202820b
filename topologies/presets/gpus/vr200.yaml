# One GPU of an NVIDIA Vera Rubin NVL72 rack, as read from a pilot node. NVIDIA announced 22 TB/s and
# 224 SMs, and a copy on that node, with its memory clock low, reached 10.2 TB/s. No kernel or run of
# it is checked. It is held to Blackwell's rules, and the L2 size is GB200's.
chip: vr200
architecture: blackwell
memory: 285228 MiB
memory_bandwidth: 19.16 TB/s
peak: {bf16: 4000 TFLOPS, fp8: 17500 TFLOPS, fp4: 35000 TFLOPS}
sms: 212
l2: 126 MiB
tile: [128, 256]
paired_sms: true
power: 1800 W
source: >-
  rates, memory, bandwidth and SMs: ai-dynamo/aisimulate@5461b02;
  power: SemiAnalysis InferenceX-app
