# Parameters of the collective and exchange models before any fit. A fit starts here and is held
# near these values where its rows say nothing; hardware without measurements runs on them.
# An efficiency is the share of a link's datasheet rate that payload gets.
common:
  # NCCL's protocols. Latencies are its own tuning model's (2.30): a base for each call, a hop for
  # each step over NVLink, a net hop for each step between islands. It counts 20.6 of an NVLink's
  # 25 GB/s, and gives LL128 a share of 92% of that, and LL half under a ceiling.
  ll_base_us: 6.6
  ll_hop_us: 0.6
  ll_share: 0.4
  ll128_base_us: 14
  ll128_hop_us: 1.9
  ll128_share: 0.92
  simple_base_us: 8.4
  simple_hop_us: 3.4
  simple_efficiency: 0.8
  ll_net_hop_us: 2.7
  ll_net_share: 0.2
  ll128_net_hop_us: 4
  ll128_net_share: 0.92
  simple_net_hop_us: 14
  simple_net_efficiency: 0.9
  # Once a ring leaves its island, the host's proxy thread adds this to each of its steps: under
  # LL, and under the other protocols.
  ll_proxy_step_us: 1
  proxy_step_us: 3
  # A tree's net hop over a ring's, and its bandwidth over a ring's. The second is never fitted:
  # trees carry large messages only on far more nodes than most sites can measure.
  tree_hop_factor: 1.85
  tree_share: 0.85
  # What a tree keeps of its bandwidth inside an island when there are more than two of them.
  deep_tree_share: 0.8
  # Reduction inside the switch, and its bandwidth under a tree of islands over that in one. NCCL
  # reckons 25 us; the 8-GPU servers fit 45 to 70, and racks have no small message measured.
  nvls_us: 40
  nvls_efficiency: 0.65
  nvls_net_hop_us: 20.9
  nvls_tree_share: 0.9

  # The rest are estimates. Point-to-point calls: a base, and a cost for each peer.
  direct_base_us: 8
  direct_peer_us: 0.3
  direct_efficiency: 0.75
  direct_net_us: 15
  direct_net_peer_us: 0.5
  direct_net_efficiency: 0.85
  # On top of a protocol's own efficiency: over PCIe, between sockets, and for each doubling of
  # the GPUs in an island from two to eight.
  pcie_efficiency: 0.85
  socket_efficiency: 0.5
  doubling_factor: 1

  # An engine's all-reduce. One-shot: every rank reads every buffer. Two-shot: a reduce-scatter
  # and an all-gather in one kernel.
  one_shot_us: 5
  one_shot_efficiency: 0.6
  two_shot_us: 10
  two_shot_efficiency: 0.6
  shot_peer_us: 0.1

  # Expert exchange. Its latency is a launch, a cost for each expert's counter, and the first
  # token's copies and bytes.
  launch_us: 10
  expert_ns: 10
  first_copy_us: 0.3
  first_token_gb_s: 10
  # Each further token waits for the slowest of: the links; its copies (a cost each, and their
  # bytes); its own handling; and the kernel's blocks, of which there is one for each expert.
  link_efficiency: 0.8
  copy_ns: 2
  copy_gb_s: 1500
  token_ns: 5
  token_gb_s: 1500
  block_ns: 50
  # Between islands: the latency and efficiency with two, and their change with each doubling.
  net_us: 10
  net_doubling_us: 5
  net_efficiency: 0.9
  net_doubling_factor: 1

# DeepEP's normal mode exchanges counts first, and runs on a few SMs.
libraries:
  deepep_dispatch: &normal
    {launch_us: 25, copy_gb_s: 500, token_gb_s: 500, net_us: 25, net_doubling_us: 25,
     net_efficiency: 0.8}
  deepep_combine: *normal

# Engines with an all-reduce of their own. Only TensorRT-LLM's leaves the node.
engines:
  vllm: {spans_nodes: false}
  sglang: {spans_nodes: false}
  atom: {spans_nodes: false}
  trtllm: {spans_nodes: true}
