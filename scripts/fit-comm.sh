#!/usr/bin/env bash
# Regenerates comm/profiles/ from a folder that holds collectives/*.csv, nccl-tests/*.txt and
# rccl-tests/*.txt.
# Usage: scripts/fit-comm.sh MEASUREMENTS
set -euo pipefail
export LC_ALL=C  # The order of the files is the order of the profile.

root=$(cd "$(dirname "$0")/.." && pwd)
data=$(cd "${1:?usage: scripts/fit-comm.sh MEASUREMENTS}" && pwd)
rackcast=${RACKCAST:-$root/build/rackcast}

# The logs whose hardware is the preset's; docs/network.md says why the others are not.
declare -A logs=(
  [hgx-h100]="cluster01_h100_* nebius_h100_*"
  [hgx-b200]="lambda_b200_*"
  [gb200-nvl72]="coreweave_gb200_* oci_gb200_*"
  [oam-mi300x]="aac8_mi300x_*"
  [oam-mi355x]="aac14_mi355x_*"
)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for preset in $(tail -q -n +2 "$data"/collectives/*.csv | cut -d, -f2 | sort -u) oam-mi300x oam-mi355x; do
  mkdir "$work/$preset"
  cd "$work/$preset"
  for table in "$data"/collectives/*.csv; do
    if grep -q ",$preset," "$table"; then
      awk -F, -v preset="$preset" 'NR == 1 || $2 == preset' "$table" >"$(basename "$table")"
    fi
  done
  read -ra patterns <<<"${logs[$preset]:-}"
  for pattern in "${patterns[@]}"; do
    find "$data"/[nr]ccl-tests -name "$pattern" -exec ln -s {} . \;
  done
  "$rackcast" fit --from-priors --cluster "$preset" -o "$root/comm/profiles/$preset.json" -- *
done
