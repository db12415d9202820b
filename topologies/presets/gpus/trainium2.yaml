# AWS Trainium2 as one device, whose SMs here are its eight NeuronCores. No kernel or run of it is
# checked, and its power is not published.
chip: trainium2
architecture: neuron
memory: 96 GiB
memory_bandwidth: 2.9 TB/s
peak: {bf16: 667 TFLOPS, fp8: 1299 TFLOPS}
sms: 8
l2: 224 MiB
tile: [128, 512]
source: "AWS Neuron 2.29's documentation; the L2 size is that of its on-chip buffers"
