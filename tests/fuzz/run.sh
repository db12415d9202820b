#!/bin/sh
# Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]
# Builds the fuzz targets and runs each for SECONDS (60). Needs clang-16 and libclang-rt-16-dev.
# The corpus grows in build-fuzz/corpus, and an input that fails is saved in build-fuzz.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$here/../../build-fuzz
seconds=${1:-60}
[ $# -gt 0 ] && shift
targets=${*:-$(ls "$here/seeds")}

cmake -S "$here" -B "$build" -G Ninja -DCMAKE_CXX_COMPILER="${FUZZ_CXX:-clang++-16}" >/dev/null
for target in $targets; do
  # trace-json and its like give one reader of a target a corpus of its own.
  program=fuzz_${target%%-*}
  cmake --build "$build" --target "$program"
  mkdir -p "$build/corpus/$target"
  "$build/$program" -max_total_time="$seconds" -timeout=10 -max_len=2048 \
    -entropic=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$build/$target-" \
    "$build/corpus/$target" "$here/seeds/$target"
done
