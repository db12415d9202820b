#!/usr/bin/env bash
# Packages build/, installs each package outside the checkout, and uses it as a user would.
# Also lints the Python code. Nothing stays installed. Run `make` first.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
installed=false
finish() {
  if $installed; then dpkg --purge rackcast >/dev/null; fi
  rm -rf "$work" "$root/build-wheel"
}
trap finish EXIT
cd "$work"

step() { echo "== $1 (at $SECONDS s)"; }

# Shows a command's output only if it fails.
quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2 && false; }; }

# The main job, from the starter to a purchase. Every copy must give the bytes that build/ does.
main_job() {
  rm -f scenario.yaml
  "$1" init >/dev/null
  "$1" run scenario.yaml --format json >run.json
  cat run.json
  "$1" size scenario.yaml --format json
}
check_program() { main_job "$1" | cmp - expected.json; }

check_bundled() {
  if ldd "$1" | grep -E 'lib(fmt|icu|pugixml|re2|simdjson|tbb|xlsxwriter|yaml-cpp)' | grep -v "$work"; then
    echo "$1 takes these libraries from the system instead of its own copies" >&2
    return 1
  fi
}

main_job "$root/build/rackcast" >expected.json

step "Packages"
quietly cpack --config "$root/build/CPackConfig.cmake" -B "$work/dist"

step "Tarball"
mkdir "moved here"
tar -xzf dist/rackcast-*.tar.gz -C "moved here" --strip-components=1
check_program "moved here/bin/rackcast"
check_bundled "moved here/bin/rackcast"

step "Debian package"
if ((EUID == 0)) && ! dpkg --status rackcast &>/dev/null; then
  installed=true
  quietly dpkg --install dist/rackcast_*.deb
  prefix=/usr
else
  echo "Only unpacking it: installing needs root, and must not replace an installed rackcast."
  dpkg --extract dist/rackcast_*.deb unpacked
  prefix=$work/unpacked/usr
fi
check_program "$prefix/bin/rackcast"

step "find_package"
quietly cmake -S "$root/tests/install/consumer" -B found -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build found
found/consumer scenario.yaml | cmp - run.json
find "$prefix/include/rackcast" -name '*.hpp' -print0 |
  xargs -0 -P 2 -n 1 "${CXX:-c++}" -std=c++20 -fsyntax-only -w -x c++ -I "$prefix/include/rackcast"

# Building the library once more would take minutes, so only the user's own file is compiled.
step "FetchContent"
quietly cmake -S "$root/tests/install/consumer" -B fetched -G Ninja -DRACKCAST_URL="$root" \
  -DRACKCAST_TAG="$(git -C "$root" rev-parse HEAD)"
quietly cmake --build fetched --target CMakeFiles/consumer.dir/main.cpp.o

step "Wheel"
python3 -m venv python
# Naming the compiler as `make` does lets ccache answer for all but the module itself.
CXX=${CXX:-c++} quietly python/bin/pip wheel "$root" --wheel-dir dist
quietly python/bin/pip install dist/rackcast-*.whl jsonschema pyyaml mypy ruff types-jsonschema \
  types-pyyaml
check_program python/bin/rackcast
check_bundled python/lib/python*/site-packages/rackcast/_core.*.so
python/bin/python "$root/tests/install/test_wheel.py"
python/bin/python "$root/tests/docs/examples.py" --language python python/bin

step "Python lint"
cd "$root"
mapfile -t sources < <(git ls-files '*.py' '*.pyi')
"$work/python/bin/ruff" check --no-cache "${sources[@]}"
"$work/python/bin/mypy" --strict --cache-dir "$work/mypy" "${sources[@]}"
step "Done"
