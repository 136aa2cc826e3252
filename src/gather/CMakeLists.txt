gpucensus_component(gather PUBLIC gpucensus_probe PRIVATE MPI::MPI_C Threads::Threads)
target_compile_definitions(gpucensus_gather PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
