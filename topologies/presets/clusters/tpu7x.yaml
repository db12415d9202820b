# TPU7x in a three-dimensional torus, with six links of 100 GB/s for each chip. Optical switches close
# any slice of whole 4 x 4 x 4 cubes. A pod has 9,216 chips, of which a domain here is 8,192.
# Link rates: stas00/ml-engineering@744d01e. The 100 Gb/s of network for each chip is assumed.
gpu: tpu7x
gpus_per_node: 4
scale_up: {kind: torus, bandwidth: 600 GB/s, shape: [16, 16, 32], wraps_from: 4}
host: {bandwidth: 64 GB/s}
nics: {per_node: 2, bandwidth: 200 Gb/s}
scale_out: {kind: fat_tree}
