# Eight MI350X in a full mesh of seven 76.5 GB/s links. A 400 Gb/s NIC for each is assumed.
# Link rates: stas00/ml-engineering@744d01e.
gpu: mi350x
gpus_per_node: 8
scale_up: {kind: mesh, bandwidth: 535.5 GB/s}
host: {bandwidth: 64 GB/s}
nics: {bandwidth: 400 Gb/s}
scale_out: {kind: rail}
