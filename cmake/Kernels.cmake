# Machine code for the first architecture of each family that this toolkit knows; it runs on the rest of the family.
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code
  OUTPUT_VARIABLE toolkit_codes COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" toolkit_codes "${toolkit_codes}")
list(SORT toolkit_codes COMPARE NATURAL)
set(default_architectures "")
set(last_family "")
foreach(code IN LISTS toolkit_codes)
  math(EXPR family "${code} / 10")
  # Turing and Ada have tensor instructions that the first of their families lack.
  if(NOT family STREQUAL last_family OR code EQUAL 75 OR code EQUAL 89)
    list(APPEND default_architectures ${code})
  endif()
  set(last_family ${family})
endforeach()
set(GPUCENSUS_ARCHITECTURES ${default_architectures} CACHE STRING "Compute capabilities to build kernels for, such as 80;90")

if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()

# Compiles kernels/<file> to a fatbin and embeds it in the target. Further arguments go to nvcc.
function(gpucensus_embed_kernels target symbol file)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.fatbin)
  set(flags -fatbin -Wno-deprecated-gpu-targets -ccbin ${CMAKE_CUDA_HOST_COMPILER} ${ARGN})
  foreach(code IN LISTS GPUCENSUS_ARCHITECTURES)
    # Only code for this one chip may use wgmma.
    string(REGEX REPLACE "^90$" "90a" code ${code})
    list(APPEND flags -gencode arch=compute_${code},code=sm_${code})
  endforeach()
  get_filename_component(source ${file} ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR}/kernels)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cuh ${PROJECT_SOURCE_DIR}/kernels/*.hpp)
  add_custom_command(OUTPUT ${fatbin}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${flags} -o ${fatbin} ${source}
    DEPENDS ${source} ${headers}
    VERBATIM)
  gpucensus_embed(${target} ${symbol} ${fatbin})
endfunction()
