# Every folder is one target, and the program links them all.
file(GLOB list_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM list_files REPLACE "/CMakeLists.txt" "" OUTPUT_VARIABLE components)
list(REMOVE_ITEM components cli)
foreach(component IN LISTS components)
  add_subdirectory(${component})
endforeach()
add_subdirectory(cli)
