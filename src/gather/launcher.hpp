#pragma once

#include <string>

namespace gpucensus {

// How this process was started, from its environment.
struct Launcher {
  // "mpirun", "srun", "pmi" for another MPI launcher, or "local".
  std::string name = "local";
  // The Slurm nodes that should take part; may be empty.
  std::string hostlist;
  // The launcher's word on this rank, for the time before MPI has started.
  int rank = 0;
  // The tasks of the srun step; 0 under any other launcher.
  int step_tasks = 0;
  // The launcher says that no other rank is on this node.
  bool alone_on_node = false;

  bool uses_mpi() const { return name != "local"; }
};

// Throws Error under an srun that would start unconnected copies.
Launcher detect_launcher();

// Throws the same Error if MPI's world is smaller than the srun step.
void check_world_size(const Launcher& launcher, int size);

}  // namespace gpucensus
