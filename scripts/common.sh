# shellcheck shell=bash
# Shared by the scripts beside it, which source it from the project's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpucensus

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

# configure FOLDER [CMAKE OPTION...]
configure() {
  local options=(-DGPUCENSUS_TESTS=ON -DPython3_EXECUTABLE=/usr/bin/python3)
  if [ ! -e "$1/CMakeCache.txt" ]; then options+=(-G Ninja -DCUDAToolkit_ROOT="$(dirname "$(dirname "$(find_nvcc)")")"); fi
  if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  if [ -n "${CI:-}" ]; then options+=(-DGPUCENSUS_WERROR=ON); fi
  cmake -B "$1" --log-level=WARNING "${options[@]}" "${@:2}"
}
