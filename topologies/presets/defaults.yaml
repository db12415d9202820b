# What a cluster has where it does not say: a two-socket PCIe 5 server on 400 Gb/s InfiniBand.
cluster:
  gpus_per_node: 8
  host: {bandwidth: 64 GB/s, socket_bandwidth: 64 GB/s}
  nics: {bandwidth: 400 Gb/s}
  scale_out: {kind: fat_tree, routing: adaptive, pxn: true, latency: 0.3 us, switch_ports: 64}
