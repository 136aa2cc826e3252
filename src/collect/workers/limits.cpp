#include "collect/workers/limits.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include "base/process.hpp"

namespace gpucensus::collect {
namespace {

// CUDA holds some forty files for a context, and several more for each GPU that it lists.
constexpr rlim_t enough_files = 128;

rlimit limit_on(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit;
}

// A trial also finds the limits that no call reports, such as a cgroup's.
bool can_start_thread() {
  try {
    std::thread([] {}).join();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

std::string_view limit_behind(Cause cause, const ProcessLimits& limits) {
  const bool vague = cause == Cause::other || cause == Cause::unexplained_start ||
                     cause == Cause::out_of_memory || cause == Cause::crashed;
  if (limits.few_files && (vague || cause == Cause::no_library || cause == Cause::no_permission ||
                           cause == Cause::not_loaded || cause == Cause::no_device))
    return "open files (ulimit -n)";
  if (limits.few_threads && vague) return "processes (ulimit -u)";
  // CUDA reserves more addresses than the GPU has memory.
  return limits.limited_address_space && cause == Cause::out_of_memory ? "address space (ulimit -v)" : "";
}

}  // namespace

ProcessLimits current_limits() {
  return {limit_on(RLIMIT_NOFILE).rlim_cur < enough_files, !can_start_thread(),
          limit_on(RLIMIT_AS).rlim_cur != RLIM_INFINITY};
}

Failure blame_limits(Failure failure, const ProcessLimits& limits) {
  const std::string_view limit = limit_behind(failure.cause, limits);
  if (limit.empty()) return failure;
  return {Cause::our_own,
          fmt::format("The limit on {} is too low for the driver ({})", limit, failure.message)};
}

void blame_limits_for_short_listing(RankView& view, const ProcessLimits& limits) {
  Listing& nvml = view.nvml;
  const auto listed = std::ranges::count(nvml.devices, std::string(), &ListedDevice::parent_uuid);
  const auto allowed = std::ranges::count(view.host.devices, Access::allowed, &BusDevice::access);
  if (!nvml.failure && (nvml.lost > 0 || listed == 0 || listed < allowed)) {
    const Failure blamed = blame_limits({Cause::other, "NVML may have left GPUs out"}, limits);
    if (blamed.cause == Cause::our_own) nvml.failure = blamed;
  }
  if (nvml.failure.cause == Cause::our_own) nvml.lost = 0;
}

void allow_many_files() { raise_soft_limit(RLIMIT_NOFILE); }

}  // namespace gpucensus::collect
