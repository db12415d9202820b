# The GB10 of an NVIDIA DGX Spark. No kernel or run of it is checked. The CPU shares its 128 GB, of
# which 8 are left to the system here. NVIDIA states only a sparse FP4 rate; the other rates stand
# to it as on the RTX PRO 6000, and the L2 size is a commonly quoted figure.
chip: gb10
architecture: blackwell_rtx
memory: 120 GB
memory_bandwidth: 0.273 TB/s
peak: {bf16: 125 TFLOPS, fp8: 250 TFLOPS, int8: 250 TFLOPS, fp4: 500 TFLOPS}
sms: 48
l2: 24 MiB
tile: [128, 256]
power: 140 W
source: "FP4 and memory: dgx-spark.warehack.ing; bandwidth and power: satgeo.blog; SMs: torring.dev"
