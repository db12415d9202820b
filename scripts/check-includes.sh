#!/usr/bin/env bash
# Checks that the sources which changed last compile by themselves, as `make` builds them. A unity
# build hides a missing include. Usage: scripts/check-includes.sh [COUNT]; each takes two seconds.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t flags < <(grep -oE -e '-D[A-Z_]+ ' -e '-isystem [^ ]+' build-sanitize/compile_commands.json |
  tr -d ' ' | sort -u)
git log --name-only --format= -- {base,topologies,kernels,comm,sim,cli}/'*.[ch]pp' |
  grep -vE '/(bench|calibrate|mpi)/' | grep -Fxf <(git ls-files) |
  awk -v most="${1:-80}" '!seen[$0]++ && ++count <= most' |
  xargs -d '\n' -P "$(nproc)" -n 4 g++ -std=c++20 -w -I. "${flags[@]}" -DRACKCAST_VERSION='""' \
    -DRACKCAST_MODULE_DIR='""' -fsyntax-only -x c++
