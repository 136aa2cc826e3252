#include "collect/workers/workers.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "collect/workers/limits.hpp"

namespace gpucensus::collect {
namespace {

using namespace std::chrono_literals;

constexpr const char* mps_folder_variable = "CUDA_MPS_PIPE_DIRECTORY";

Environment worker_environment() {
  Environment environment = current_environment();
  // Halves the time to open a context.
  environment["CUDA_DEVICE_MAX_CONNECTIONS"] = "1";
  // Thousands of GPUs must not all write to one home folder.
  environment["CUDA_CACHE_DISABLE"] = "1";
  // As a client of MPS, a worker would start a server, or queue behind another user's job. Nobody can make
  // this folder.
  environment[mps_folder_variable] = "/proc/no-mps";
  return environment;
}

std::string jobs_mps_folder() {
  const char* const folder = std::getenv(mps_folder_variable);
  return folder ? folder : "";
}

}  // namespace

Workers::Workers()
    : environment_(worker_environment()),
      cuda_lister_(hire_with(environment_, {Job::list_cuda})),
      nvml_lister_(hire_with(environment_, {Job::list_nvml})),
      host_lister_(hire_with(environment_, {Job::list_host, jobs_mps_folder()})) {}

WorkerProcess& Workers::hire_with(const Environment& environment, const Order& order) {
  WorkerProcess& worker = all_.emplace_back(environment);
  worker.order(order);
  return worker;
}

WorkerProcess& Workers::hire(const Order& order, const std::string& visible) {
  Environment pinned = environment_;
  pinned["CUDA_VISIBLE_DEVICES"] = visible;
  return hire_with(pinned, order);
}

WorkerProcess& Workers::nvml_reader_of(const ListedDevice& device) {
  WorkerProcess*& reader = nvml_readers_[{device.pci_address, device.uuid}];
  if (!reader) reader = &hire({Job::read_with_nvml, wire::encode(device)}, device.uuid);
  return *reader;
}

void Workers::read_named_devices() {
  for (const BusDevice& device : host_lister_.result<HostListing>().devices) {
    const std::string uuid = cell_of(device.values, device::uuid).to_string();
    if (!uuid.empty() && device.access == Access::allowed && device.responds)
      nvml_reader_of({device.pci_address, uuid});
  }
  for (const ListedDevice& device : nvml_lister_.result<Listing>().devices) nvml_reader_of(device);
}

void Workers::watch_driver_start() {
  if (age() < next_look_) return;
  next_look_ = age() + 0.1;
  wake_watch_.note(nvml_lister_.count_open_gpus() + cuda_lister_.count_open_gpus(), age());
}

void Workers::poll(std::chrono::milliseconds patience, int descriptor) {
  std::vector<pollfd> sources{{descriptor, POLLIN, 0}};
  for (const WorkerProcess& worker : all_) {
    if (worker.working() && worker.descriptor() >= 0) sources.push_back({worker.descriptor(), POLLIN, 0});
  }
  ::poll(sources.data(), sources.size(), static_cast<int>(patience.count()));
  bool named_more = false;
  for (WorkerProcess& worker : all_) {
    if (worker.poll() && (&worker == &host_lister_ || &worker == &nvml_lister_)) named_more = true;
  }
  if (named_more && claims_all_) read_named_devices();
  if (listing()) watch_driver_start();
}

std::string Workers::progress() const {
  const auto slowest = std::ranges::find_if(all_, &WorkerProcess::working);
  if (slowest == all_.end()) return "waiting for other ranks";
  if (by_task_.empty()) return slowest->stage();
  return fmt::format("{} of {} devices read{}{}",
                     std::ranges::count(by_task_, false, &WorkerProcess::working), by_task_.size(),
                     slowest->stage().empty() ? "" : ", ", slowest->stage());
}

bool Workers::listing() const {
  return cuda_lister_.working() || nvml_lister_.working() || host_lister_.working();
}

bool Workers::driver_is_starting() const {
  // NVML's start wakes every GPU.
  return wake_watch_.waking(age()) || (nvml_lister_.working() && !nvml_lister_.result<Listing>().started);
}

RankView Workers::finish_listing(GivingUp reason) {
  const bool driver_was_waking = listing() && wake_watch_.waking(age());
  // Listers that are done stay: while they hold the GPUs open, the next cuInit takes a tenth of the time.
  for (WorkerProcess* lister : {&cuda_lister_, &nvml_lister_, &host_lister_}) {
    if (lister->working()) lister->kill(reason);
  }
  RankView view{.host = host_lister_.result<HostListing>(),
                .nvml = nvml_lister_.result<Listing>(),
                .cuda = cuda_lister_.result<Listing>(),
                .driver_was_waking = driver_was_waking};
  blame_limits_for_short_listing(view, current_limits());
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}) {
    if (const auto found = environment_.find(name); found != environment_.end())
      view.environment[name] = found->second;
  }
  return view;
}

void Workers::start(const std::vector<Task>& tasks, const ProbeOptions& options) {
  by_task_.clear();
  for (const Task& task : tasks) {
    const Order with_cuda{Job::inspect, wire::encode(CudaOrder{task.device, options})};
    if (!task.use_nvml) {
      by_task_.push_back(&hire(with_cuda, task.device.uuid));
      continue;
    }
    by_task_.push_back(&nvml_reader_of(task.device));
    nvml_readers_.erase({task.device.pci_address, task.device.uuid});
    if (task.use_cuda) by_task_.back()->order(with_cuda);
  }
  for (const auto& [device, unwanted] : std::exchange(nvml_readers_, {})) unwanted->kill();
}

bool Workers::reading() const { return std::ranges::any_of(by_task_, &WorkerProcess::working); }

std::vector<TaskResult> Workers::finish_tasks(GivingUp reason) {
  std::vector<TaskResult> results;
  results.reserve(by_task_.size());
  for (WorkerProcess* worker : by_task_) {
    worker->kill(reason);
    results.push_back(worker->result<TaskResult>());
  }
  return results;
}

bool Workers::readers_gone() { return std::ranges::all_of(by_task_, &WorkerProcess::reap); }

void Workers::kill_all() {
  for (WorkerProcess& worker : all_) worker.kill();
}

void Workers::dismiss() {
  kill_all();
  const auto give_up = Clock::now() + 1500ms;
  for (WorkerProcess& worker : all_) {
    while (!worker.reap() && Clock::now() < give_up) std::this_thread::sleep_for(500us);
  }
}

}  // namespace gpucensus::collect
