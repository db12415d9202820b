#!/usr/bin/env bash
# clang-format and clang-tidy on all C++, with every warning an error.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.h' | xargs -0 clang-format-16 --dry-run -Werror

# The sanitize preset has one unit for each target, so the libraries' headers are parsed once for
# each library instead of once for each file.
cmake --preset sanitize >/dev/null
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build-sanitize/compile_commands.json |
  grep -v -e '/embedded_' -e '\.cu$' | sort -u |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy-16 -p build-sanitize --quiet 2> >(grep -v ' generated\.$' >&2)
