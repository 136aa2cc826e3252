#include "probe/workers.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gpucensus {
namespace {

using namespace std::chrono_literals;

Environment worker_environment() {
  Environment environment = current_environment();
  // Halves the time to open a context.
  environment["CUDA_DEVICE_MAX_CONNECTIONS"] = "1";
  // Thousands of GPUs must not all write to one home folder.
  environment["CUDA_CACHE_DISABLE"] = "1";
  return environment;
}

}  // namespace

Workers::Workers()
    : environment_(worker_environment()),
      cuda_lister_(hire(environment_, {Job::list_cuda})),
      nvml_lister_(hire(environment_, {Job::list_nvml})),
      host_lister_(hire(environment_, {Job::list_host})) {}

WorkerProcess& Workers::hire(const Environment& environment, const Order& order) {
  WorkerProcess& worker = all_.emplace_back(environment);
  worker.order(order);
  return worker;
}

void Workers::poll(std::chrono::microseconds patience) {
  std::vector<pollfd> sockets;
  for (const WorkerProcess& worker : all_) {
    if (worker.working()) sockets.push_back({worker.descriptor(), POLLIN, 0});
  }
  const timespec limit{patience / 1s, (patience % 1s) / 1ns};
  if (ppoll(sockets.data(), sockets.size(), &limit, nullptr) <= 0) return;
  for (WorkerProcess& worker : all_) worker.poll();
  if (cuda_share_ && !nvml_lister_.working()) pass_on_to_cuda_lister();
}

// Each lister reads what its library knows, since starting NVML in a second process takes 20 ms. Returns the
// one that begins.
WorkerProcess& Workers::reuse_listers(Order order) {
  // A measurement reads NVML's sensors between its kernels.
  if (!order.task.use_nvml || order.options.measure || !nvml_lister_.can_take_order()) {
    cuda_lister_.order(order);
    return cuda_lister_;
  }
  cuda_share_.emplace(order).task.use_nvml = false;
  order.task.use_cuda = false;
  nvml_lister_.order(order);
  return nvml_lister_;
}

void Workers::pass_on_to_cuda_lister() {
  std::optional<Order> order = std::exchange(cuda_share_, {});
  auto read = nvml_lister_.result<TaskResult>();
  if (!order || read.failure) return;
  order->known = std::move(read.record.values);
  cuda_lister_.order(*order);
  std::ranges::replace(by_task_, &nvml_lister_, &cuda_lister_);
}

bool Workers::working() const {
  return std::any_of(all_.begin(), all_.end(), [](const WorkerProcess& worker) { return worker.working(); });
}

std::string Workers::progress() const {
  const auto slowest =
      std::find_if(all_.begin(), all_.end(), [](const WorkerProcess& worker) { return worker.working(); });
  if (slowest == all_.end()) return "waiting for other ranks";
  if (by_task_.empty()) return slowest->stage();
  const auto done = std::count_if(by_task_.begin(), by_task_.end(),
                                  [](const WorkerProcess* worker) { return !worker->working(); });
  return fmt::format("{} of {} devices read, {}", done, by_task_.size(), slowest->stage());
}

RankView Workers::finish_listing(int rank) {
  if (view_) return *view_;
  // Listers that are done stay: while they hold the GPUs open, the next cuInit takes a tenth of the time.
  for (WorkerProcess& worker : all_) {
    if (worker.working()) worker.kill();
  }
  RankView view{rank, host_lister_.result<HostListing>(), nvml_lister_.result<Listing>(),
                cuda_lister_.result<Listing>()};
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}) {
    if (const auto found = environment_.find(name); found != environment_.end())
      view.environment[name] = found->second;
  }
  view_ = view;
  return view;
}

void Workers::start(const std::vector<Task>& tasks, const ProbeOptions& options) {
  if (wire::encode(tasks) == wire::encode(tasks_)) return;
  for (WorkerProcess* worker : std::exchange(by_task_, {})) worker->kill();
  cuda_share_.reset();
  tasks_ = tasks;
  const std::vector<ListedDevice>& listed = view_.value().cuda.devices;
  for (const Task& task : tasks) {
    const Order order{Job::inspect, task, options};
    // A lister that sees this device alone is already the worker that it needs.
    if (task.use_cuda && listed.size() == 1 && listed[0].uuid == task.device.uuid &&
        cuda_lister_.can_take_order()) {
      by_task_.push_back(&reuse_listers(order));
      continue;
    }
    Environment pinned = environment_;
    pinned["CUDA_VISIBLE_DEVICES"] = task.use_cuda ? task.device.uuid : "";
    by_task_.push_back(&hire(pinned, order));
  }
}

std::vector<TaskResult> Workers::finish_tasks() {
  for (WorkerProcess& worker : all_) worker.kill();
  std::vector<TaskResult> results;
  results.reserve(by_task_.size());
  for (const WorkerProcess* worker : by_task_) results.push_back(worker->result<TaskResult>());
  return results;
}

void Workers::dismiss() {
  for (WorkerProcess& worker : all_) worker.kill();
  const auto give_up = std::chrono::steady_clock::now() + 1500ms;
  for (WorkerProcess& worker : all_) {
    while (!worker.reap() && std::chrono::steady_clock::now() < give_up) std::this_thread::sleep_for(500us);
  }
}

}  // namespace gpucensus
