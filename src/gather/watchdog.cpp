#include "gather/watchdog.hpp"

#include <unistd.h>

#include <cstdio>

namespace gpucensus {

Watchdog::Watchdog(std::chrono::duration<double> limit, std::string message, int status)
    : thread_([limit, message = std::move(message), status, done = done_.get_future()] {
        if (done.wait_for(limit) == std::future_status::ready) return;
        std::fputs(message.c_str(), stderr);
        _exit(status);
      }) {}

Watchdog::~Watchdog() {
  done_.set_value();
  thread_.join();
}

}  // namespace gpucensus
