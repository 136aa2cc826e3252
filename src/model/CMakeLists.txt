gpucensus_component(model PUBLIC fmt::fmt)
set_property(TARGET gpucensus_model APPEND PROPERTY COMPILE_DEFINITIONS GPUCENSUS_VERSION="${PROJECT_VERSION}")
