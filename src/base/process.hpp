#pragma once

#include <sys/types.h>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpucensus::inline base {

using Environment = std::map<std::string, std::string>;
Environment current_environment();

// Raises one of this process's soft limits, such as RLIMIT_NOFILE, to the hard one.
void raise_soft_limit(int resource);

// A child process. It is killed when this goes, and not waited for: one that is stuck in a driver or on a
// file system may never end.
class Process {
 public:
  Process() = default;
  Process(const Process&) = delete;
  ~Process() { kill(); }

  // These return an errno value. `descriptors` has ours by the child's number; any other of its standard
  // streams is /dev/null.
  int spawn(const char* program, std::vector<std::string> arguments, const std::map<int, int>& descriptors,
            const Environment& environment = current_environment());
  // A copy of this process, which ends when `work` returns.
  int fork(const std::function<void()>& work);

  // Whether it is gone. It never waits.
  bool has_ended();
  // Waits for its end, and returns true. At the deadline, or once `give_up` says so, it kills it instead.
  bool wait_for(std::chrono::milliseconds patience, const std::function<bool()>& give_up = nullptr);
  void kill();

  pid_t id() const { return id_; }
  // As from waitpid, once it has ended.
  int status() const { return status_; }

 private:
  pid_t id_ = -1;
  int status_ = 0;
};

// Runs a program from PATH, and returns what it printed. Throws Error unless it succeeds in time and within
// `limit` bytes. `if_missing` ends the message for a program that cannot be run.
std::string output_of(const std::vector<std::string>& command, std::chrono::seconds patience,
                      std::size_t limit, std::string_view if_missing = "");

}  // namespace gpucensus::inline base
