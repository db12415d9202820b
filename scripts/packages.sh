#!/usr/bin/env bash
# Installs whichever Debian or Ubuntu packages of the named sets are missing, and says which.
# Usage: scripts/packages.sh build|test|bench|ci|arm ...
set -euo pipefail

declare -A sets=(
  [build]="g++ cmake ninja-build ccache pkg-config libboost-graph-dev libyaml-cpp-dev libfmt-dev
           nlohmann-json3-dev libcli11-dev libeigen3-dev libtbb-dev libpugixml-dev zlib1g-dev
           libicu-dev libre2-dev libsimdjson-dev libhowardhinnant-date-dev
           libxlsxwriter-dev libopenmpi-dev openmpi-bin libopenblas-dev"
  [test]="libgtest-dev librapidcheck-dev python3 unzip iproute2"
  [bench]="libbenchmark-dev time"
  [ci]="git clang-format-16 clang-tidy-16 chromium python3-venv python3-dev dpkg-dev file"
  [arm]="g++-aarch64-linux-gnu qemu-user"
)

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu: install the libraries of environment.yml yourself." >&2
  exit 0
fi

missing=()
for set in "$@"; do
  for package in ${sets[$set]}; do
    status=$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed* ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

echo "Installing missing packages: ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  "${missing[@]}" >&2
