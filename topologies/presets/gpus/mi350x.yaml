# AMD Instinct MI350X, the air-cooled MI355X. No run of it is checked.
chip: mi350x
sibling: mi355x
architecture: cdna4
memory: 288 GiB
memory_bandwidth: 8 TB/s
peak: {bf16: 2306.9 TFLOPS, fp8: 4600 TFLOPS, int8: 4600 TFLOPS, fp4: 9200 TFLOPS}
sustained: 0.622  # As measured on the MI355X, which may draw 400 W more.
sms: 256
l2: 32 MiB
tile: [256, 256]
power: 1000 W
source: >-
  bf16 and power: huggingface.co/hardware/mi350x; FP8 and FP4: AMD's figures, quoted second-hand;
  memory and bandwidth: stas00/ml-engineering@744d01e; INT8 is taken to equal FP8
