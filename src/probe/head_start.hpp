#pragma once

#include <atomic>
#include <future>
#include <thread>

#include "probe/workers.hpp"

namespace gpucensus {

// A rank that has its node to itself need not ask who reads which GPU. This starts the reading as soon as the
// GPUs are listed, while the caller waits for MPI to start.
class HeadStart {
 public:
  // The caller must leave the workers alone until hand_over.
  HeadStart(Workers& workers, int rank, const ProbeOptions& options);
  HeadStart(const HeadStart&) = delete;
  ~HeadStart();

  void hand_over();

 private:
  std::atomic<bool> wanted_back_ = false;
  std::promise<void> may_end_;
  std::future<void> handed_over_;
  // The kernel kills a worker when the thread that started it ends, so this one lives as long as the object.
  std::thread thread_;
};

}  // namespace gpucensus
