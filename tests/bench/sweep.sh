#!/bin/bash
# Whole-process benchmarks of `sweep` and `size`: wall time, CPU time and peak memory.
# Usage: tests/bench/sweep.sh [NAME...]   (all of them by default; RACKCAST names the program)
set -euo pipefail
cd "$(dirname "$0")/../.."
rackcast=${RACKCAST:-build/rackcast}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat > "$work/sweep.yaml" <<'YAML'
model: llama-3.1-70b
precision: fp8
cluster: hgx-h200
workload: {requests: 1000, input_tokens: {median: 1000, p99: 8000}, output_tokens: 256}
sweep:
  deployment.tp: [4, 8]
  workload.rate: [4, 6, 8, 10, 12, 14, 16, 18, 20, 22]
  seed: [1]
YAML
sweep=("$rackcast" sweep "$work/sweep.yaml" --format csv)
seeds() { echo "sweep.seed={from: 1, to: $1}"; }
ranks=(mpirun --allow-run-as-root --oversubscribe -np 2)
export OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_oob_tcp_if_include=lo

wanted=" $* "
measure() {
  local name=$1
  shift
  [[ $wanted == "  " || $wanted == *" $name "* ]] || return 0
  python3 - "$name" "$@" <<'PYTHON'
import resource, subprocess, sys, time
start = time.monotonic()
subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
wall = time.monotonic() - start
used = resource.getrusage(resource.RUSAGE_CHILDREN)
cpu = used.ru_utime + used.ru_stime
print(f"{sys.argv[1]:<26} {wall:8.2f} s wall {cpu:8.2f} s CPU {used.ru_maxrss / 1000:7.0f} MB")
PYTHON
}

measure sweep-100 "${sweep[@]}" --set "$(seeds 5)"
measure sweep-1000 "${sweep[@]}" --set "$(seeds 50)"
measure sweep-5000 "${sweep[@]}" --set "$(seeds 250)"
measure sweep-5000-one-thread "${sweep[@]}" --set "$(seeds 250)" --threads 1
if command -v mpirun > /dev/null; then
  measure sweep-5000-two-ranks "${ranks[@]}" "${sweep[@]}" --set "$(seeds 250)" --threads 1
fi
measure sweep-100000-tiny "${sweep[@]}" --set "$(seeds 5000)" --set workload.requests=2 \
  --set workload.output_tokens=4 -o "$work/points.csv"
measure size-rfp "$rackcast" size scenarios/rfp.yaml
measure size-qwen3-32b "$rackcast" size scenarios/size-qwen3-32b.yaml
measure size-agents "$rackcast" size scenarios/agents.yaml
measure size-company "$rackcast" size scenarios/company.yaml
cases=${RACKCAST_SHARED:-../shared}/cases/sizing
if [[ -d $cases ]]; then
  for rate in 50 500 5000; do
    measure "size-rate-$rate" "$rackcast" size "$cases/high-rate.yaml" --set "workload.rate=$rate"
  done
  measure size-day "$rackcast" size "$cases/day.yaml"
  measure size-six-quotes "$rackcast" size "$cases/six-quotes.yaml"
else
  echo "Large sizings skipped: $cases is absent"
fi
