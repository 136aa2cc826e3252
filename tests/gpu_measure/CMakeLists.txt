include(Kernels)

# Only a name to link against: the test points it at the real driver.
file(CONFIGURE OUTPUT placeholder.c CONTENT "int placeholder;\n")
add_library(real_cuda SHARED ${CMAKE_CURRENT_BINARY_DIR}/placeholder.c)

foreach(shim saboteur twins)
  add_library(${shim} SHARED ${shim}.cpp)
  set_target_properties(${shim} PROPERTIES
    OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${shim} SKIP_BUILD_RPATH ON)
  target_link_libraries(${shim} PRIVATE -Wl,--no-as-needed real_cuda nvidia_headers ${CMAKE_DL_LIBS})
endforeach()
target_include_directories(saboteur PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
gpucensus_embed_kernels(saboteur faulty_sm_fatbin ${CMAKE_CURRENT_SOURCE_DIR}/faulty_sm.cu
  -std=c++17 -I${PROJECT_SOURCE_DIR}/kernels)

# A newer GPU can run these, and so prove the kernels of Turing and of Ada and Ampere.
file(GLOB kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*)
foreach(code 75 89)
  add_custom_command(OUTPUT measure_${code}.ptx
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ptx -std=c++17 -arch=compute_${code} -ccbin ${CMAKE_CUDA_HOST_COMPILER}
      -o measure_${code}.ptx ${PROJECT_SOURCE_DIR}/kernels/measure.cu
    DEPENDS ${kernel_files}
    VERBATIM)
  target_sources(saboteur PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/measure_${code}.ptx)
endforeach()

gpucensus_pytest(gpu ${CMAKE_CURRENT_SOURCE_DIR}/measure_faults.py)
