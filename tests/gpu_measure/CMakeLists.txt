include(Kernels)

# Only a name to link against: the test points it at the real driver.
file(CONFIGURE OUTPUT placeholder.c CONTENT "int placeholder;\n")
add_library(real_cuda SHARED ${CMAKE_CURRENT_BINARY_DIR}/placeholder.c)

add_library(saboteur SHARED saboteur.cpp)
set_target_properties(saboteur PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 SKIP_BUILD_RPATH ON)
target_include_directories(saboteur PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
target_link_libraries(saboteur PRIVATE -Wl,--no-as-needed real_cuda nvidia_headers ${CMAKE_DL_LIBS})
gpucensus_embed_kernels(saboteur faulty_sm_fatbin ${CMAKE_CURRENT_SOURCE_DIR}/faulty_sm.cu
  -std=c++17 -I${PROJECT_SOURCE_DIR}/kernels)

gpucensus_pytest(gpu ${CMAKE_CURRENT_SOURCE_DIR}/measure_faults.py)
