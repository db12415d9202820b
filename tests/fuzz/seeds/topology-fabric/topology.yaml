- topology: fabric
  cluster_default: true
  tree:
    switches:
      - {switch: top, children: "l[1-2]"}
      - {switch: l1, nodes: "g[01-02]"}
      - {switch: l2, nodes: "g[03-04]"}
- topology: racks
  block: {block_sizes: [2], blocks: [{block: a, nodes: "g[01-02]"}]}
