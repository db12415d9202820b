# Pods of 256 TPU v6e in a two-dimensional torus, with four links of 100 GB/s for each chip. Only a
# side of 16 wraps round. A node is the four chips of one virtual machine.
# Link rates: Google Cloud's TPU documentation. The two 200 Gb/s NICs of a node are assumed.
gpu: tpu-v6e
gpus_per_node: 4
scale_up: {kind: torus, bandwidth: 400 GB/s, shape: [16, 16]}
host: {bandwidth: 32 GB/s}
nics: {per_node: 2, bandwidth: 200 Gb/s}
scale_out: {kind: fat_tree}
