#!/usr/bin/env bash
# Regenerates the shipped engine timing. The lab rows are left out: their harness is undocumented.
# Usage: scripts/fit-serving.sh MEASUREMENTS
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/build/rackcast" fit "$1/serving/closed-loop.csv" --where source=inferencex --from-priors \
  -o "$root/sim/plan/engines/profiles/serving.yaml"
