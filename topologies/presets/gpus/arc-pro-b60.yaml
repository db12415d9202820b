# Intel Arc Pro B60. Its measured kernels are kept out of every fit, since they show what a datasheet
# alone gets wrong on another vendor's chip. FP8 weights run at the bf16 rate.
chip: arc-pro-b60
architecture: xe
memory: 24 GB
memory_bandwidth: 0.456 TB/s
peak: {bf16: 98.3 TFLOPS}
sms: 20
l2: 18 MiB
tile: [256, 256]
power: 200 W
source: >-
  rates, memory, bandwidth and power: ai-dynamo/aiconfigurator@095f58a;
  the Xe cores and the L2 size are commonly quoted figures
