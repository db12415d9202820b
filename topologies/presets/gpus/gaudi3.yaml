# Intel Gaudi 3, whose SMs here are its eight matrix engines. No kernel or run of it is checked.
chip: gaudi3
architecture: gaudi
memory: 128 GB
memory_bandwidth: 3.7 TB/s
peak: {bf16: 1677 TFLOPS, fp8: 1677 TFLOPS}
sustained: 0.741  # The best measured bf16 GEMM is 1243 TFLOPS.
sms: 8
l2: 96 MiB
tile: [256, 256]
power: 900 W
source: stas00/ml-engineering@744d01e
