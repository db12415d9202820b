#!/usr/bin/env bash
# Cross-compiles rackcast-calibrate for 64-bit Arm, and runs its host back end under QEMU.
# Debian has no CUDA for Arm, so the CUDA back end is compiled against this machine's headers, which
# are the same for every processor, and is not linked.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build arm

build=$PWD/build-arm
root=$build/root
libraries=$root/usr/lib/aarch64-linux-gnu
compiler=aarch64-linux-gnu-g++

# Arm's development packages conflict with this machine's, so they are only unpacked.
if [ ! -e "$root/complete" ]; then
  mkdir -p "$build"/apt/{lists,archives}/partial "$root"
  touch "$build/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
       -o Dir::State="$build/apt" -o Dir::State::status="$build/apt/status" -o Dir::Cache="$build/apt")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends libyaml-cpp-dev libfmt-dev libtbb-dev \
    libpugixml-dev zlib1g-dev libicu-dev libre2-dev libsimdjson-dev libhowardhinnant-date-dev \
    libopenmpi3 libopenblas-serial-dev
  (cd "$build/apt/archives" && "${apt[@]}" download libopenmpi-dev)
  for package in "$build"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
  find "$root" -type l -lname '/*' -exec sh -c 'ln -sfn "$1$(readlink "$2")" "$2"' sh "$root" {} \;
  rm -r "$build/apt"
  touch "$root/complete"
fi

mpi=$libraries/openmpi/include
search=$libraries:$root/lib/aarch64-linux-gnu:$libraries/openblas-serial
PKG_CONFIG_LIBDIR=$libraries/pkgconfig PKG_CONFIG_SYSROOT_DIR=$root \
  cmake -S . -B "$build" -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux \
  -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=$compiler -DCMAKE_SYSROOT="$root" \
  -DCMAKE_CXX_FLAGS="-O0 -idirafter /usr/include" -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$search" \
  -DMPI_CXX_HEADER_DIR="$mpi" -DMPI_CXX_LIB_NAMES=mpi -DMPI_mpi_LIBRARY="$libraries/libmpi.so.40" \
  -DRACKCAST_CBLAS_INCLUDE="$root/usr/include/aarch64-linux-gnu/openblas-serial" \
  -DRACKCAST_{PROGRAM,TESTS,INSTALL,CUDA}=OFF -DRACKCAST_WERROR=ON
cmake --build "$build" --target rackcast-calibrate

if nvcc=$(command -v nvcc); then
  printf '#include "%s"\n' kernels/bench/cuda/*.cpp comm/bench/cuda/nccl_backend.cpp |
    $compiler -std=c++20 -x c++ - -c -o "$build/cuda.o" --sysroot="$root" -I. -isystem "$mpi" \
      -isystem "$(dirname "$(readlink -f "$nvcc")")/../include" -idirafter /usr/include
fi

qemu-aarch64 -L "$root" -E LD_LIBRARY_PATH="$search" "$build/rackcast-calibrate" --backend host --check
