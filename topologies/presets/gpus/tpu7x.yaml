# Google TPU7x (Ironwood) as one device, though frameworks show its two TensorCores as two. Its SMs
# here are two systolic arrays for each, and its L2 is their VMEM. No kernel or run of it is checked.
chip: tpu7x
architecture: tpu
memory: 192 GiB
memory_bandwidth: 7.37 TB/s
peak: {bf16: 2307 TFLOPS, fp8: 4614 TFLOPS}
sms: 4
l2: 128 MiB
tile: [256, 256]
power: 980 W
source: >-
  rates and memory: Google Cloud's TPU documentation; bandwidth: stas00/ml-engineering@744d01e;
  VMEM: JAX 0.10.2; power: SemiAnalysis InferenceX-app
