# Google TPU v6e (Trillium), whose SMs here are its two systolic arrays, and whose L2 is its VMEM.
# No kernel or run of it is checked, and its power is not published.
chip: tpu-v6e
architecture: tpu
memory: 32 GB
memory_bandwidth: 1.638 TB/s
peak: {bf16: 918 TFLOPS, fp8: 918 TFLOPS, int8: 1836 TFLOPS}
sms: 2
l2: 128 MiB
tile: [256, 256]
source: "rates, memory and bandwidth: Google Cloud's TPU documentation; VMEM: JAX 0.10.2"
