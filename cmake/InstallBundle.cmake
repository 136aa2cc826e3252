# Runs at install time, with the variables that Bundle.cmake sets.
cmake_policy(VERSION 3.22)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR needed
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
file(RPATH_SET FILE $ENV{DESTDIR}${installed} NEW_RPATH ${search_path})

file(MAKE_DIRECTORY $ENV{DESTDIR}${libraries})
foreach(library IN LISTS needed)
  cmake_path(NORMAL_PATH library)
  cmake_path(IS_PREFIX stack ${library} NORMALIZE is_ours)
  if(NOT is_ours)
    message(FATAL_ERROR "${library} is not from ${stack}")
  endif()
  # One file under the name that the loader asks for. Each looks for the others in its own folder.
  cmake_path(GET library FILENAME name)
  execute_process(COMMAND ${CMAKE_STRIP} -o $ENV{DESTDIR}${libraries}/${name} ${library} COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND bundled ${name})
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/BundleLicences.cmake)
