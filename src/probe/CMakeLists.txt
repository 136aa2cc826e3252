gpucensus_component(probe PUBLIC gpucensus_driver PRIVATE Hwloc::Hwloc Threads::Threads)
