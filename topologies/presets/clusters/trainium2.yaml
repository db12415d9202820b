# Trn2 UltraServers. An instance is a 4 x 4 torus of 128 GB/s links, and rings of 64 GB/s links join
# the like chips of four instances.
# Link rates: stas00/ml-engineering@744d01e. The 200 Gb/s of EFA for each chip is assumed.
gpu: trainium2
gpus_per_node: 16
scale_up: {kind: torus, bandwidth: 640 GB/s, shape: [4, 4, 4], link_widths: [2, 2, 1]}
host: {bandwidth: 32 GB/s}
nics: {bandwidth: 200 Gb/s}
scale_out: {kind: fat_tree}
