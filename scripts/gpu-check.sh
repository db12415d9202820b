#!/usr/bin/env bash
# The single-GPU checks: every kernel, collective and exchange against its reference,
# then a quick calibration.
# Usage: scripts/gpu-check.sh [FOLDER [OPTION]...]   Options go to rackcast-calibrate.
# BUILD names the build folder. The results stay in FOLDER, by default a new one under it.
set -euo pipefail

build=${BUILD:-$(cd "$(dirname "$0")/.." && pwd)/build}
calibrate=$build/rackcast-calibrate
if [ ! -x "$calibrate" ]; then
  echo "gpu-check: $calibrate is missing; run make, with MPI, OpenBLAS, CUDA and NCCL installed" >&2
  exit 1
fi

echo "== Results against a reference"
"$calibrate" --check "${@:2}"

folder=${1:-$(mktemp -d "$build/gpu-check.XXXXXX")}
echo "== Quick calibration into $folder"
SECONDS=0
"$calibrate" --quick -o "$folder" "${@:2}"
echo "It took $SECONDS s."

echo "== Best rates, to set beside the datasheet"
awk -F, 'NR > 1 { rate = 2e-6 * $5 * $6 * $7 * $9 / $8; if (rate > best[$4]) best[$4] = rate }
         END { for (type in best) printf "%-10s %.4g TFLOPS\n", type, best[type] }' \
  "$folder/gemm.csv" | sort
awk -F, 'NR > 1 && $4 / $5 > best { best = $4 / $5 }
         END { printf "%-10s %.4g GB/s\n", "memory", best / 1e3 }' "$folder/memory.csv"

if [ -x "$build/rackcast" ]; then
  echo "== Fit"
  "$build/rackcast" fit "$folder"/*.csv -o "$folder/profile.yaml"
fi
