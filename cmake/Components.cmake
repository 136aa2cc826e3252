# Makes the current folder, with its subfolders, the library gpucensus_<name>.
function(gpucensus_component name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(gpucensus_${name} STATIC ${sources})
  target_include_directories(gpucensus_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(gpucensus_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# Compiles a file into the target as `std::string_view gpucensus::embedded::<symbol>()`, declared in
# "embedded/<symbol>.hpp". The bytes are 16-byte aligned, with a NUL after them.
function(gpucensus_embed target symbol file)
  get_filename_component(file ${file} ABSOLUTE)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.hpp.in ${stem}.hpp @ONLY)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${stem}.cpp @ONLY)
  set_source_files_properties(${stem}.cpp PROPERTIES OBJECT_DEPENDS ${file} SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${stem}.cpp)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
