find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Registers a pytest file with CTest. A file whose tests all skip shows as skipped.
function(gpucensus_pytest label file)
  get_filename_component(name ${file} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${name})
  add_test(NAME ${label}_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND Python3::Interpreter -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${label}_${name} PROPERTIES
    LABELS ${label}
    TIMEOUT 900
    ENVIRONMENT GPUCENSUS_BUILD=${PROJECT_BINARY_DIR}
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
  if(label STREQUAL "gpu")
    set_tests_properties(${label}_${name} PROPERTIES RESOURCE_LOCK gpu)
  endif()
endfunction()

# In every folder, a CMakeLists.txt is built, and each test_*.py is a test labelled with the folder's name.
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
foreach(folder IN LISTS folders)
  file(GLOB list_file CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
  if(list_file)
    add_subdirectory(${folder})
  endif()
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(script IN LISTS scripts)
    gpucensus_pytest(${folder} ${script})
  endforeach()
endforeach()

# One builds the project again, and the others need scripts/package to.
set_tests_properties(install_arm install_clone install_portable PROPERTIES LABELS "install;slow")
