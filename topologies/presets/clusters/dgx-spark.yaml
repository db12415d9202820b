# DGX Sparks, each one GB10 with a ConnectX-7 of 200 Gb/s, on one switch.
gpu: gb10
gpus_per_node: 1
scale_up: {kind: pcie, bandwidth: 32 GB/s}
host: {bandwidth: 136 GB/s}  # A copy reads and writes the one memory.
nics: {bandwidth: 200 Gb/s}
scale_out: {kind: fat_tree}
