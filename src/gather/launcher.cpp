#include "gather/launcher.hpp"

#include <cstdlib>

#include "model/error.hpp"

namespace gpucensus {
namespace {

// The first of these variables that is set, or "".
std::string from_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return value;
  }
  return "";
}

}  // namespace

void check_world_size(const Launcher& launcher, int size) {
  if (size == 1 && launcher.step_tasks > 1) {
    throw Error(
        "srun started {} copies that are not connected by MPI; give srun --mpi=pmix, or give gpucensus "
        "--local --spool DIR",
        launcher.step_tasks);
  }
}

Launcher detect_launcher() {
  const std::string rank = from_environment({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"});
  Launcher launcher{.rank = std::atoi(rank.c_str())};
  if (std::getenv("OMPI_COMM_WORLD_RANK")) {
    launcher.name = "mpirun";
    launcher.hostlist = from_environment({"SLURM_JOB_NODELIST"});
    launcher.alone_on_node = from_environment({"OMPI_COMM_WORLD_LOCAL_SIZE"}) == "1";
    return launcher;
  }
  launcher.step_tasks = std::atoi(from_environment({"SLURM_STEP_NUM_TASKS"}).c_str());
  if (rank.empty()) {
    check_world_size(launcher, 1);
    return launcher;
  }
  launcher.name = launcher.step_tasks > 0 ? "srun" : "pmi";
  launcher.hostlist = from_environment({"SLURM_STEP_NODELIST"});
  launcher.alone_on_node = from_environment({"SLURM_STEP_NUM_NODES"}) == std::to_string(launcher.step_tasks);
  return launcher;
}

}  // namespace gpucensus
