#pragma once

#include <sys/types.h>

#include <map>
#include <memory>

#include "model/wire.hpp"
#include "probe/channel.hpp"
#include "probe/messages.hpp"

namespace gpucensus {

// The argument that makes this program a worker.
inline constexpr std::string_view worker_argument = "__worker";

using Environment = std::map<std::string, std::string>;

Environment current_environment();

// A rank's handle on one worker. Nothing here waits, since a worker may be stuck in the driver for ever.
class WorkerProcess {
 public:
  explicit WorkerProcess(const Environment& environment);
  WorkerProcess(const WorkerProcess&) = delete;
  ~WorkerProcess() { kill(); }

  // Starts a job; a worker that has finished one can take another.
  void order(const Order& order);
  // Takes in what the worker has sent.
  void poll();
  // Ends the worker. A job that was still running counts as hung.
  void kill();
  // Whether the process is gone.
  bool reap();

  bool working() const { return working_; }
  bool can_take_order() const { return !working_ && !failure_ && !killed_; }
  const std::string& stage() const { return latest_.stage; }
  int descriptor() const { return channel_->descriptor(); }

  // The job's result as far as it got, with the failure that cut it short.
  template <class Result>
  Result result() const {
    Result result = latest_.result.empty() ? Result() : wire::decode<Result>(latest_.result);
    if (failure_) result.failure = failure_;
    return result;
  }

 private:
  std::unique_ptr<Channel> channel_;
  pid_t pid_ = -1;
  bool working_ = false;
  bool killed_ = false;
  Checkpoint latest_;
  Failure failure_;
};

}  // namespace gpucensus
