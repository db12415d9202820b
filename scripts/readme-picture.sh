#!/usr/bin/env bash
# Remakes docs/images/rfp-report.png: the top of the report for scenarios/rfp.yaml.
# Needs build/rackcast and Chromium.
set -euo pipefail
cd "$(dirname "$0")/.."

picture=docs/images/rfp-report.png
most_bytes=200000
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

build/rackcast size scenarios/rfp.yaml --html "$scratch/rfp.html" >/dev/null
chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-lcd-text \
  --hide-scrollbars --user-data-dir="$scratch/profile" --window-size=1000,1150 \
  --screenshot="$scratch/rfp.png" "file://$scratch/rfp.html" 2>/dev/null

if (($(wc -c <"$scratch/rfp.png") > most_bytes)); then
  echo "The picture is over $most_bytes bytes; make the window smaller." >&2
  exit 1
fi
mkdir -p "$(dirname "$picture")"
mv "$scratch/rfp.png" "$picture"
