# The stand-ins are loaded into programs that may have no sanitizer runtime.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
add_compile_options(-O0 -fno-sanitize=all -Wno-deprecated-declarations)

add_library(standin_machine OBJECT machine.cpp)
target_link_libraries(standin_machine PUBLIC nlohmann_json::nlohmann_json nvidia_headers)

# Each library comes twice: whole, and without the symbols that driver 470 lacks.
foreach(library cuda nvml)
  file(GLOB sources CONFIGURE_DEPENDS ${library}*.cpp)
  add_library(standin_${library}_objects OBJECT ${sources})
  target_link_libraries(standin_${library}_objects PUBLIC standin_machine)
  target_include_directories(standin_${library}_objects PRIVATE ${PROJECT_SOURCE_DIR})
  foreach(name standin_${library} standin_${library}_470)
    add_library(${name} MODULE)
    target_link_libraries(${name} PRIVATE standin_${library}_objects standin_machine)
  endforeach()
  target_link_options(standin_${library}_470 PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/driver_470.map)
endforeach()

add_library(standin_host MODULE host.cpp)
target_link_libraries(standin_host PRIVATE ${CMAKE_DL_LIBS})

add_custom_target(standin DEPENDS standin_cuda standin_cuda_470 standin_nvml standin_nvml_470 standin_host)
