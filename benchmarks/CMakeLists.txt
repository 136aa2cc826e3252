# Each .cpp here is a program in build/benchmarks/. Subfolders say for themselves how they are built.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  get_target_property(libraries gpucensus LINK_LIBRARIES)
  target_link_libraries(${name} PRIVATE test_support ${libraries})
endforeach()

file(GLOB list_files CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS list_files)
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
