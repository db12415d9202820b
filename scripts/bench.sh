#!/usr/bin/env bash
# The figures of docs/performance.md. Traces come from ../shared, or from $RACKCAST_SHARED.
set -euo pipefail
cd "$(dirname "$0")/.."
traces=${RACKCAST_SHARED:-$PWD/../shared}/samples/traces

# Prints the best of some whole-process runs of `rackcast run`.
timed() {
  local label=$1 rounds=$2
  shift 2
  local settings=()
  for setting in "$@"; do settings+=(--set "$setting"); done
  for _ in $(seq "$rounds"); do
    local start=$EPOCHREALTIME
    local memory
    memory=$(/usr/bin/time -f %M build/rackcast run scenarios/chat.yaml --no-fix "${settings[@]}" 2>&1 >/dev/null | tail -n 1)
    echo "$start $EPOCHREALTIME $memory"
  done | awk -v label="$label" '{ t = $2 - $1; if (NR == 1 || t < best) best = t; if ($3 > kb) kb = $3 }
    END { printf "%-58s %9.3f s %7.0f MB\n", label, best, kb / 1000 }'
}

for program in build/bench_*; do "$program" 2>/dev/null; done

echo
timed "1 request" 20 'workload={concurrency: 1, requests: 1, input_tokens: 100, output_tokens: 10}'
timed "10 requests, and their verdict" 20 workload.requests=10
if [[ -d $traces ]]; then
  azure=("workload={trace: $traces/azure_2023_conv.csv}" precision=null)
  timed "Azure trace (19,366 requests), 4 A100" 9 "${azure[@]}" cluster=hgx-a100 'deployment={tp: 4}' \
    'engine={max_batch_tokens: 512, max_batch_size: 128}'
  for layout in '{tp: 8}' '{tp: 4, pp: 2}' '{tp: 4, cp: 2}'; do
    timed "Azure trace, H200, $layout" 5 "${azure[@]}" "deployment=$layout"
  done
  timed "Azure trace, DeepSeek-R1, {dp: 16, ep: 16}" 5 "${azure[@]}" model=deepseek-r1 'deployment={dp: 16, ep: 16}'
  for block in 16 512; do
    timed "Mooncake trace (12,031 requests), 8 replicas, blocks of $block" 5 cluster=hgx-h200 \
      "workload={trace: $traces/mooncake_conversation.jsonl}" 'deployment={replicas: 8, tp: 8}' "engine.block_tokens=$block"
  done
else
  echo "Traces skipped: $traces is absent"
fi
timed "An hour of 5,000 agents on 512 GPUs, two KV tiers" 1 model=minimax-m2.5 cluster=hgx-h200 \
  'precision={weights: fp8, kv: fp8}' 'deployment={tp: 4, replicas: 128, router: cache_affinity}' \
  'engine={kv_tiers: [{name: host, size: 200 GB}, {name: store, size: 400 TB, bandwidth: 200 GB/s, shared: true}]}' \
  'workload={preset: coding-agent, concurrency: 5000, duration: 1 h}' 'slo={ttft: {p90: 5 s}, tpot: {p90: 50 ms}}'
for size in "125 1000000" "12500 100000000"; do
  read -r replicas requests <<<"$size"
  timed "$requests requests on $((replicas * 8)) GPUs" 1 cluster=hgx-h200 "deployment.replicas=$replicas" \
    "workload.rate=$((replicas * 12))" "workload.requests=$requests"
done
small=(model=llama-3.1-8b precision=null cluster=hgx-h200 slo=null)
for times in 1 10; do
  for router in round_robin least_load cache_affinity dynamo llm_d; do
    timed "$((times * 1000)) replicas, $router" 3 "${small[@]}" \
      "deployment={replicas: $((times * 1000)), router: $router}" \
      "workload={rate: $((times * 2000)), requests: $((times * 20000)), input_tokens: 500, output_tokens: 20,
        system_prompt: {tokens: 1000, count: $((times * 50))}}"
  done
  timed "$((times * 4000)) KV transfers on full links" 1 slo=null \
    'cluster={preset: hgx-h200, nics: {bandwidth: 25 Gb/s}, scale_out: {kind: fat_tree, nodes_per_leaf: 4, oversubscription: 4}}' \
    "deployment={prefill: {replicas: $((times * 128)), tp: 4}, decode: {replicas: $((times * 128)), tp: 4}}" \
    "workload={concurrency: $((times * 2048)), requests: $((times * 4000)), input_tokens: {median: 4000, p99: 16000}, output_tokens: 16}"
done
for drafts in 0 3; do
  timed "200,000 requests in batches of 512, $drafts draft tokens" 3 "${small[@]}" deployment=null \
    "engine={max_batch_size: 1024, speculation: {draft_tokens: $drafts, acceptance: 0.7}}" \
    'workload={concurrency: 512, requests: 200000, input_tokens: 200, output_tokens: {median: 700, p99: 2000}}'
done

echo
tests/bench/sweep.sh
echo
scripts/bench_peers.py
