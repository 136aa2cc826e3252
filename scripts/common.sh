# shellcheck shell=bash
# Shared by the scripts beside it, which source it from the project's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpucensus
# From conda-forge. The stack is the compilers and libraries that scripts/package builds with. Where apt cannot
# be used, scripts/setup installs it too, and MPI and Python as the tools.
stack=$cache/stack
tools=$cache/tools
# The compiler and the libraries with which an x86-64 machine makes the package for Arm.
cross_compiler=$cache/cross-compiler
arm_stack=$cache/arm-stack

use_tools() {
  python=/usr/bin/python3
  [ -e "$tools/packages.txt" ] || return 0
  python=$tools/bin/python3
  [[ $PATH = "$tools/bin:"* ]] || export PATH=$tools/bin:$PATH
}
use_tools

cannot_install() {
  echo "setup: cannot install $1" >&2
  exit 2
}

# from_conda_forge FOLDER WHAT PACKAGE...: does nothing if the folder has these packages.
from_conda_forge() {
  local installer package missing=
  for package in "${@:3}"; do grep -qsxF "$package" "$1/packages.txt" || missing=yes; done
  [ -n "$missing" ] || return 0
  installer=$(command -v micromamba || command -v mamba || command -v conda) ||
    cannot_install "$2: that takes micromamba, mamba or conda. Or install it yourself (docs/install.md), and use plain CMake"
  echo "setup: installing $2 from conda-forge into $1: ${*:3}"
  rm -rf "$1"
  "$installer" create -q -y -p "$1" --override-channels -c conda-forge "${@:3}" || cannot_install "$2"
  # Written last, so that an interrupted download is made again.
  printf '%s\n' "${@:3}" >"$1/packages.txt"
}

install_stack() {
  # This build of hwloc's libxml2 does without 36 MB of ICU.
  local platform=linux-64 libxml2=libxml2-16=2.15.4=hbdfff7e_1
  [ "$(uname -m)" = x86_64 ] || platform=linux-$(uname -m) libxml2=libxml2
  # The static HDF5 spares us curl and OpenSSL, which the shared one needs for S3.
  CONDA_OVERRIDE_GLIBC=2.28 from_conda_forge "$stack" "the compilers and libraries" \
    "gxx_impl_$platform=14" "sysroot_$platform=2.28" cuda-version=12.9 cuda-nvcc-impl cuda-cudart-dev cuda-nvml-dev \
    'hdf5-static=*=nompi*' cli11 fmt nlohmann_json yaml-cpp pugixml zlib libhwloc libfabric rdma-core "$libxml2" gtest gmock
}

# unpack_debs FOLDER ARCHITECTURE PACKAGE...: from this machine's apt sources, without root and without what they
# depend on. FOLDER/debs gets a list of each one's files.
unpack_debs() {
  local work=$1/apt deb
  local apt=(apt-get -qq -o "Dir::State=$work" -o "Dir::Cache=$work" -o Dir::State::status=/dev/null
    -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)")
  echo "setup: unpacking Debian's $2 packages into $1: ${*:3}"
  mkdir -p "$work/lists/partial" "$1/debs"
  { "${apt[@]}" update && (cd "$work" && "${apt[@]}" download "${@:3}"); } || cannot_install "${*:3}"
  for deb in "$work"/*.deb; do
    # shellcheck disable=SC2016 # dpkg-deb expands these.
    dpkg-deb --vextract "$deb" "$1" >"$1/debs/$(dpkg-deb --show --showformat '${Package}_${Version}' "$deb")"
  done
  rm -r "$work"
}

can_make_arm_package() {
  [ "$(uname -m)" = x86_64 ] && grep -qsx VERSION_CODENAME=bookworm /etc/os-release && command -v qemu-aarch64-static >/dev/null
}

# The libraries are Debian 12's, and need glibc 2.34. Its C++ runtime would need 2.36, which RHEL 9 and Ubuntu 22.04 lack.
install_arm_stack() {
  local debs=(libhdf5-dev libaec-dev libaec0 libsz2 zlib1g-dev zlib1g libcli11-dev libfmt-dev libfmt9 nlohmann-json3-dev
    libyaml-cpp-dev libyaml-cpp0.7 libhwloc-dev libhwloc15 libudev1 libpugixml-dev libpugixml1v5 libibverbs-dev
    libfabric-dev libgtest-dev libgmock-dev)
  can_make_arm_package || cannot_install "the libraries for Arm: that takes Debian 12 on x86-64, and qemu-user-static"
  from_conda_forge "$cross_compiler" "the compiler for Arm" gxx_impl_linux-aarch64=14 sysroot_linux-aarch64=2.34
  [ "$(cat "$arm_stack/debs.txt" 2>/dev/null)" != "${debs[*]}" ] || return 0
  rm -rf "$arm_stack"
  CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.34 from_conda_forge "$arm_stack" "the C++ runtime for Arm" libstdcxx libgcc
  unpack_debs "$arm_stack" arm64 "${debs[@]}"
  echo "${debs[*]}" >"$arm_stack/debs.txt"
}

# The CUDA Toolkit that is there, else the one that scripts/setup installed.
find_nvcc() {
  local candidate
  for candidate in "${CUDAToolkit_ROOT:-/nonexistent}/bin/nvcc" /usr/local/cuda/bin/nvcc "$(command -v nvcc)" \
    "$cache"/cuda/targets/*/bin/nvcc; do
    if [ -x "$candidate" ]; then
      echo "$candidate"
      return 0
    fi
  done
  return 1
}

# run_cmake FOLDER [CMAKE OPTION...]
run_cmake() {
  local options=(-DGPUCENSUS_TESTS=ON -DPython3_EXECUTABLE="$python")
  if [ ! -e "$1/CMakeCache.txt" ]; then options+=(-G Ninja); fi
  if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  if [ -n "${CI:-}" ]; then options+=(-DGPUCENSUS_WERROR=ON); fi
  cmake -B "$1" --log-level=WARNING "${options[@]}" "${@:2}"
}

# configure_on_stack FOLDER [CMAKE OPTION...]
configure_on_stack() {
  # CMake takes no new toolchain in a folder that it has configured.
  grep -qs "^GPUCENSUS_STACK:.*=$stack\$" "$1/CMakeCache.txt" || rm -rf "$1"/{CMakeCache.txt,CMakeFiles}
  run_cmake "$1" --toolchain "$PWD/cmake/CondaStack.cmake" -DGPUCENSUS_STACK="$stack" "${@:2}"
}

# configure FOLDER [CMAKE OPTION...]: with what scripts/setup installed.
configure() {
  use_tools
  if [ -e "$tools/packages.txt" ]; then
    configure_on_stack "$@"
  elif [ -e "$1/CMakeCache.txt" ]; then
    run_cmake "$@"
  else
    run_cmake "$1" -DCUDAToolkit_ROOT="$(dirname "$(dirname "$(find_nvcc)")")" "${@:2}"
  fi
}
