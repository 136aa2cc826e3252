#include "collect/network/port_worker.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <csignal>
#include "base/hostlist.hpp"
#include "base/process.hpp"
#include "census/columns.hpp"
#include "collect/host/files.hpp"

namespace gpucensus::collect {
namespace {

// Before the buffers are made, so that they lie in the memory next to the NIC.
void prepare_process(const NetworkPort& port) {
  std::signal(SIGPIPE, SIG_IGN);
  raise_soft_limit(RLIMIT_MEMLOCK);
  const Cell near = host::read_text(port.folder + "/device/local_cpulist");
  if (!near.present()) return;
  cpu_set_t cpus{};
  for (const int cpu : expand_numbers(near.text())) CPU_SET(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace

void PortWorker::meet(const Meeting& meeting, MeetingOutcome& outcome,
                      const std::function<void(std::string_view)>& checkpoint) {
  if (!buffers_) {
    prepare_process(meeting.port);
    buffers_.emplace();
  }
  if (endpoint_ && !meeting.partner_address.empty()) {
    checkpoint("sending");
    const std::int64_t errors = count_port_errors(meeting.port);
    try {
      endpoint_->connect(meeting.partner_address, meeting.secret);
      Exchange(*endpoint_, *buffers_, meeting.seconds).run(meeting.goes_first, outcome.sent);
    } catch (const Error& error) {
      // What it sent stands, if the partner's turn came after.
      if (outcome.sent.try_emplace(transfer::bandwidth, Gap::error).second)
        outcome.sent[transfer::detail] = error.what();
    }
    outcome.sent[transfer::counter_growth] =
        std::max<std::int64_t>(count_port_errors(meeting.port) - errors, 0);
  }
  checkpoint("opening the port");
  try {
    endpoint_.reset();
    endpoint_ =
        (meeting.port.provider == "verbs" ? open_verbs : open_libfabric)(meeting.port, buffers_->all());
    outcome.address = endpoint_->address();
  } catch (const Error& error) {
    outcome.trouble = error.what();
  }
}

}  // namespace gpucensus::collect
