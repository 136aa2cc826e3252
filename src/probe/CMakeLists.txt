gpucensus_component(probe PUBLIC gpucensus_driver PRIVATE PkgConfig::hwloc Threads::Threads)
