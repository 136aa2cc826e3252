# Finds nvml.h. Some CUDA Toolkit installs lack it; scripts/setup then puts one in the user's cache.
set(cache_home "$ENV{XDG_CACHE_HOME}")
if(NOT cache_home)
  set(cache_home "$ENV{HOME}/.cache")
endif()
find_path(NVML_INCLUDE_DIR nvml.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS}
  PATHS ${cache_home}/gpucensus/nvml/targets/x86_64-linux/include
        ${cache_home}/gpucensus/nvml/targets/sbsa-linux/include)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(NVML REQUIRED_VARS NVML_INCLUDE_DIR REASON_FAILURE_MESSAGE
  "nvml.h comes with the CUDA Toolkit's cuda-nvml-dev package. Run scripts/setup, or pass -DNVML_INCLUDE_DIR=DIR.")
