set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Otherwise make builds a library only after all that it links to.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# One translation unit per folder: parsing the headers dominates both the build and clang-tidy.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Arm would fuse a product and a sum, and so round a figure, or judge one at its limit, otherwise than x86-64.
add_compile_options(-ffp-contract=off)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports these inside std::string and std::variant (GCC bugs 105329 and 80635).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 14 reports these inside fmt 12, once it is inlined.
  add_compile_options(-Wno-array-bounds -Wno-stringop-overflow)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
    # GCC 13 reports this of a temporary that it does not name, in code that GCC 14 passes.
    add_compile_options(-Wno-maybe-uninitialized)
  endif()
endif()
if(GPUCENSUS_WERROR)
  add_compile_options(-Werror)
endif()
if(GPUCENSUS_SANITIZE)
  add_compile_options(-fsanitize=${GPUCENSUS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # These three test every use of a pointer, which takes a third of the time. ASan finds the null and the stale ones,
  # and x86-64 and aarch64 load from any address.
  add_compile_options(-fno-sanitize=null,alignment,vptr)
  add_link_options(-fsanitize=${GPUCENSUS_SANITIZE})
endif()
