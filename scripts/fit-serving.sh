#!/usr/bin/env bash
# Regenerates the shipped engine timing, error bands and counts of measured runs. dstack's runs are
# left out: they are of DeepSeek-R1's first weeks, when engines were twice as slow on it.
# Usage: scripts/fit-serving.sh MEASUREMENTS. Rebuild afterwards to embed the result.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
cd "${1:?usage: scripts/fit-serving.sh MEASUREMENTS}"
"${RACKCAST:-$root/build/rackcast}" fit serving/inferencex.csv serving/other-harnesses.csv \
  --where 'source!=dstack' --from-priors -o "$root/sim/plan/engines/profiles/serving.json"
