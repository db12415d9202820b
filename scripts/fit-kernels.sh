#!/bin/bash
# Regenerates kernels/profiles/ from a measurements folder, which holds kernels/GPU-ENGINE/*.csv.gz
# and more-kernels/*.csv.gz.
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
# misaligned_gemm is of no engine, and the Arc Pro B60 stays unfitted, to test the datasheet model.
more=(more-kernels/{block_sparse_attention,compressed_attention,encoder_attention,hyper_connection}.csv.gz
  more-kernels/{kda,mamba2,mega_moe,reused_sparse_attention,ungated_moe}.csv.gz)
pairs=$({ ls kernels; zcat "${more[@]}" | awk -F, '$1 != "op" { print $2 "-" $3 }'; } | sort -u)
shopt -s nullglob
for pair in $pairs; do
  echo "fitting $pair" >&2
  "$rackcast" fit --from-priors "kernels/$pair"/*.csv.gz "${more[@]}" --where "gpu=${pair%-*}" \
    --where "engine=${pair##*-}" -o "$root/kernels/profiles/$pair.json" > /dev/null
done
for gpu in mi300x mi355x; do
  echo "fitting $gpu-aiter" >&2
  "$rackcast" fit --from-priors more-kernels/amd_*.csv.gz --where "gpu=$gpu" \
    -o "$root/kernels/profiles/$gpu-aiter.json" > /dev/null
done
