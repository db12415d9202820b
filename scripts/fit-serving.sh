#!/usr/bin/env bash
# Regenerates the shipped engine timing. The lab rows are left out: their harness is undocumented.
# public_runs.py states what these runs' files leave unsaid.
# Usage: scripts/fit-serving.sh MEASUREMENTS
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
"$root/scripts/public_runs.py" "$root/build/rackcast" "$1/serving/closed-loop.csv" > "$work/closed-loop.csv"
"$root/build/rackcast" fit "$work/closed-loop.csv" --where source=inferencex --from-priors \
  -o "$root/sim/plan/engines/profiles/serving.yaml"
