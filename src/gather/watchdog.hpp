#pragma once

#include <chrono>
#include <future>
#include <string>
#include <thread>

namespace gpucensus {

// Ends the process with a message and a status unless it is destroyed in time. For MPI calls that can block
// for ever.
class Watchdog {
 public:
  Watchdog(std::chrono::duration<double> limit, std::string message, int status);
  ~Watchdog();

 private:
  std::promise<void> done_;
  std::thread thread_;
};

}  // namespace gpucensus
