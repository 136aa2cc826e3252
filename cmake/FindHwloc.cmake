# Not through pkg-config: hwloc.pc fails where libxml2 is installed without its own .pc file.
find_path(Hwloc_INCLUDE_DIR hwloc.h)
find_library(Hwloc_LIBRARY hwloc)
if(Hwloc_INCLUDE_DIR)
  file(STRINGS ${Hwloc_INCLUDE_DIR}/hwloc.h api REGEX "^#define HWLOC_API_VERSION 0x")
  string(REGEX MATCH "0x[0-9a-fA-F]+" api "${api}")
  math(EXPR major "${api} >> 16")
  math(EXPR minor "(${api} >> 8) & 255")
  set(Hwloc_VERSION ${major}.${minor})
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Hwloc REQUIRED_VARS Hwloc_LIBRARY Hwloc_INCLUDE_DIR VERSION_VAR Hwloc_VERSION)
if(Hwloc_FOUND)
  add_library(Hwloc::Hwloc UNKNOWN IMPORTED)
  set_target_properties(Hwloc::Hwloc PROPERTIES
    IMPORTED_LOCATION ${Hwloc_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${Hwloc_INCLUDE_DIR})
endif()
