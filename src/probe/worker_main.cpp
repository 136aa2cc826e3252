#include "probe/worker_main.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "model/wire.hpp"
#include "probe/channel.hpp"
#include "probe/host.hpp"
#include "probe/inspect.hpp"
#include "probe/listing.hpp"

namespace gpucensus {
namespace {

void detach_from(pid_t rank_process) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != rank_process) _exit(0);
  prctl(PR_SET_NAME, "gpucensus");

  // A crash in the driver is a result; a core file on each of a thousand nodes is not.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);

  // Otherwise all of a node's workers would share the one core that the launcher bound their rank to.
  std::array<cpu_set_t, 8> all_cpus;
  std::memset(all_cpus.data(), 0xFF, sizeof all_cpus);
  sched_setaffinity(0, sizeof all_cpus, all_cpus.data());

  std::vector<int> inherited;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    inherited.push_back(std::stoi(entry.path().filename()));
  for (const int descriptor : inherited) {
    if (descriptor > worker_descriptor) close(descriptor);
  }
}

template <class Result, class Work>
void carry_out(const Channel& channel, Work work) {
  Result result;
  const Announce announce = [&](std::string_view stage) {
    channel.send(wire::encode(Checkpoint{std::string(stage), wire::encode(result)}));
  };
  try {
    work(result, announce);
  } catch (const DriverError& error) {
    result.failure = {error.cause(), error.what()};
  } catch (const std::exception& error) {
    result.failure = {Cause::other, error.what()};
  }
  announce("");
}

}  // namespace

void run_worker(pid_t rank_process) {
  detach_from(rank_process);
  Channel channel(worker_descriptor);
  while (const auto message = channel.receive(true)) {
    const auto order = wire::decode<Order>(*message);
    if (order.job == Job::list_host) carry_out<HostListing>(channel, list_host);
    if (order.job == Job::list_nvml) carry_out<Listing>(channel, list_with_nvml);
    if (order.job == Job::list_cuda) carry_out<Listing>(channel, list_with_cuda);
    if (order.job != Job::inspect) continue;
    carry_out<TaskResult>(channel, [&](TaskResult& result, const Announce& announce) {
      result.record.values = order.known;
      inspect(order.task, order.options, result.record, announce);
    });
    break;
  }
  // The driver's exit handlers only add time, and can hang.
  _exit(0);
}

}  // namespace gpucensus
