# Eight Gaudi 3 in a full mesh of 21 on-chip 200 Gb/s ports each. Three more, one NIC here, lead out.
# Link rates: stas00/ml-engineering@744d01e.
gpu: gaudi3
gpus_per_node: 8
scale_up: {kind: mesh, bandwidth: 525 GB/s}
host: {bandwidth: 64 GB/s}
nics: {bandwidth: 600 Gb/s}
scale_out: {kind: fat_tree}
