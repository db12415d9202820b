# Racks of 18 trays with four Rubin GPUs each, and two 800 Gb/s ports for each GPU.
# Link rates: a pilot node, through ai-dynamo/aisimulate@5461b02. The host link is taken as GB300's.
gpu: vr200
gpus_per_node: 4
scale_up: {kind: switch, bandwidth: 1476 GB/s, domain: 72, reduction: true}
host: {bandwidth: 225 GB/s}
nics: {per_node: 8, bandwidth: 800 Gb/s}
scale_out: {kind: rail, switch_ports: 144}
