# A toolchain file for the conda-forge environment in GPUCENSUS_STACK, which scripts/common.sh describes.
# Its compiler links against glibc 2.28, and nothing of this machine's own is used.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES GPUCENSUS_STACK)
set(triplet ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_C_COMPILER ${GPUCENSUS_STACK}/bin/${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${GPUCENSUS_STACK}/bin/${triplet}-g++)
set(GPUCENSUS_GLIBC 2.28)
file(GLOB cuda_folder ${GPUCENSUS_STACK}/targets/*-linux)
set(CUDAToolkit_ROOT ${GPUCENSUS_STACK})
# FindCUDAToolkit asks nvcc for its folders, and nvcc answers only if it finds a compiler.
set(ENV{NVCC_CCBIN} ${CMAKE_CXX_COMPILER})
set(HDF5_ROOT ${GPUCENSUS_STACK})
set(HDF5_USE_STATIC_LIBRARIES ON)
# What the static HDF5 needs. FindHDF5 would ask h5cc, which works only in an activated environment.
set(CMAKE_CXX_STANDARD_LIBRARIES "-lsz -lz -ldl -lpthread")
set(CMAKE_PREFIX_PATH ${GPUCENSUS_STACK} ${cuda_folder})
set(CMAKE_FIND_ROOT_PATH ${GPUCENSUS_STACK} ${GPUCENSUS_STACK}/${triplet}/sysroot)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# An RPATH, unlike a RUNPATH, beats the LD_LIBRARY_PATH of a site's older compiler module.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--as-needed,--disable-new-dtags")
