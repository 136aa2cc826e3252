#pragma once

#include <chrono>
#include <list>

#include "probe/worker_process.hpp"

namespace gpucensus {

// All the workers of one rank: three that list, then one for each device. Nothing here waits for the driver.
class Workers {
 public:
  // Starts the listing at once, and keeps the environment as it is now for all later workers.
  Workers();

  // Sleeps until a worker speaks or `patience` passes, and takes in what they said.
  void poll(std::chrono::microseconds patience);
  bool working() const;
  bool listing() const { return !view_ && working(); }
  // Such as "3 of 8 devices read, opening a context".
  std::string progress() const;

  // Ends the listing, whether or not it is done. A second call gives the same view.
  RankView finish_listing(int rank);
  // If just these tasks are under way already, they go on; any others are dropped.
  void start(const std::vector<Task>& tasks, const ProbeOptions& options);
  // Ends all workers, and returns the results in the order of the tasks.
  std::vector<TaskResult> finish_tasks();

  // Gives killed workers a moment to go, but does not wait for one that cannot be killed.
  void dismiss();

 private:
  WorkerProcess& hire(const Environment& environment, const Order& order);
  WorkerProcess& reuse_listers(Order order);
  void pass_on_to_cuda_lister();

  Environment environment_;
  std::list<WorkerProcess> all_;
  WorkerProcess& cuda_lister_;
  WorkerProcess& nvml_lister_;
  WorkerProcess& host_lister_;
  std::optional<RankView> view_;
  std::vector<Task> tasks_;
  std::vector<WorkerProcess*> by_task_;
  // The CUDA lister's share of a task, while the NVML lister is at its own.
  std::optional<Order> cuda_share_;
};

}  // namespace gpucensus
