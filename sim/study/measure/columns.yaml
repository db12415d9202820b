# What the columns of a measurement table mean, beyond those that its reader knows.
#
# aliases: other names for a known column, as engines' flags and benchmark tools spell them.
# labels: a name that matches this is a result or a label, and is carried along unread.
# settings: any other name with one of these words describes the run, so it cannot be passed over.
serving:
  aliases:
    tp: [tp_size, tp_degree, tensor_parallel, tensor_parallel_size, tensor_parallelism]
    pp: [pp_size, pp_degree, pipeline_parallel, pipeline_parallel_size, pipeline_parallelism]
    ep: [ep_size, ep_degree, expert_parallel_size, moe_expert_parallel_size]
    replicas: [num_replicas, replica_count]
    gpu: [gpu_type, gpu_name, gpu_model, accelerator]
    gpus: [num_gpus, gpu_count, total_gpus]
    engine: [framework]
    kv_dtype: [kv_cache_dtype]
    max_batch_size: [max_num_seqs]
    max_batch_tokens: [max_num_batched_tokens, max_num_tokens]
    max_context: [max_model_len]
    memory_fraction: [gpu_memory_utilization, mem_fraction_static]
    draft_tokens: [num_speculative_tokens]
    acceptance_length: [accept_length]
    concurrency: [max_concurrency]
    requests: [num_prompts, num_requests]
    input_tokens: [isl, input_len, input_length, prompt_tokens]
    output_tokens: [osl, output_len, output_length]
    ttft_ms: [mean_ttft_ms]
    tpot_ms: [mean_tpot_ms]
    e2e_ms: [mean_e2el_ms, mean_e2e_latency_ms]
comm:
  aliases:
    gpus: [ranks, nranks, num_gpus]
    nodes: [nnodes, num_nodes]
kernels: {}
labels: >-
  (predicted|peer|measured|notes?|comments?|label|tag|mean|median|std|p\d+)(_.*)?|.*_(id|spread|from|pct)|
  .*(ttft|tpot|itl|e2e|latency|duration|throughput|goodput|per_s|power|watts|cost|usd|busbw|algbw).*|
  source|name|id|run|status|standing|version|date|client|dataset|served_model|checkpoint|where|rank|
  spread|samples|format|held_out
settings: [
  tp, pp, dp, ep, cp, dcp, parallel, parallelism, tensor, pipeline, expert, experts, shard, shards,
  gpu, gpus, device, devices, card, cards, chip, chips, accelerator, accelerators, hardware, hw, node,
  nodes, hosts, ranks, world, replica, replicas, workers, instances, cluster, nic, nics, interconnect,
  engine, framework, backend, runtime, release, model, lora, precision, dtype, quant, quantization,
  quantisation, bits, kv, cache, caching, cached, prefix, offload, batch, seqs, chunk, chunked, graph,
  graphs, eager, memory, mem, draft, drafts, spec, speculation, speculative, mtp, eagle, acceptance,
  accept, prefill, decode, disaggregated, router, concurrency, concurrent, users, clients, rate, qps,
  rps, arrivals, warmup, requests, prompts, prompt, tokens, len, length, isl, osl, input, output,
  context, turns, images, size, bytes, algorithm, protocol, groups, transposed, bias, sparsity, causal,
  window]
