#!/bin/bash
# Regenerates kernels/profiles/ from a measurements folder, which holds kernels/GPU-ENGINE/*.csv.gz
# and, for AMD's GPUs, more-kernels/amd_*.csv.gz.
# Usage: scripts/fit-kernels.sh MEASUREMENTS [RACKCAST]. Rebuild afterwards to embed the result.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
measurements=${1:?usage: $0 MEASUREMENTS [RACKCAST]}
rackcast=$(realpath "${2:-$root/build/rackcast}")

cd "$measurements"
if [ ! -d kernels ]; then
  echo "$0: $measurements has no kernels/ folder" >&2
  exit 2
fi
for folder in kernels/*/; do
  pair=$(basename "$folder")
  echo "fitting $pair" >&2
  "$rackcast" fit --from-priors "$folder"*.csv.gz -o "$root/kernels/profiles/$pair.json" > /dev/null
done
for gpu in mi300x mi355x; do
  echo "fitting $gpu-aiter" >&2
  "$rackcast" fit --from-priors more-kernels/amd_*.csv.gz --where "gpu=$gpu" \
    -o "$root/kernels/profiles/$gpu-aiter.json" > /dev/null
done
