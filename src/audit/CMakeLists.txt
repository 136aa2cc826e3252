gpucensus_component(audit PUBLIC gpucensus_model gpucensus_view PRIVATE gpucensus_exports yaml-cpp::yaml-cpp)
