#include "driver/measure/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "embedded/measure_fatbin.hpp"

namespace gpucensus {
namespace {

constexpr int most_timed_transfers = 9;
constexpr int fewest_timed_transfers = 3;
// The timed transfers of one kind together, where the fewest do not take longer.
constexpr double timing_seconds = 0.03;

class Event {
 public:
  Event() { cuda_call(CUDA(cuEventCreate), &event_, 0U); }
  Event(const Event&) = delete;
  ~Event() { cuda_try(destroy_, event_); }

  void record() const { cuda_call(CUDA(cuEventRecord), event_, nullptr); }

  // Waits for this event.
  double seconds_since(const Event& earlier) const {
    cuda_call(CUDA(cuEventSynchronize), event_);
    // By its old name: CUDA 13's header means a _v2, which drivers before 570 lack.
    const auto elapsed = cuda_library().symbol<decltype(cuEventElapsedTime)>("cuEventElapsedTime");
    float milliseconds = 0;
    cuda_call(elapsed, &milliseconds, earlier.event_, event_);
    if (!(milliseconds > 0)) throw DriverError(Cause::other, "the GPU's timer stood still");
    return milliseconds / 1e3;
  }

 private:
  Symbol<decltype(cuEventDestroy)> destroy_ = CUDA(cuEventDestroy);
  CUevent event_ = nullptr;
};

}  // namespace

MemoryInfo read_memory_info() {
  MemoryInfo memory;
  cuda_call(CUDA(cuMemGetInfo), &memory.free, &memory.total);
  return memory;
}

MeasureKernels::MeasureKernels() {
  CUmodule module = nullptr;
  const CUresult result = cuda_try(CUDA(cuModuleLoadData), &module, embedded::measure_fatbin().data());
  // A driver that is older than the toolkit calls the image invalid.
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_INVALID_IMAGE) {
    throw DriverError(
        Cause::unsupported,
        fmt::format("this build, made with CUDA {}.{}, has no kernels that fit the GPU and its driver",
                    CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10));
  }
  if (result != CUDA_SUCCESS) throw_cuda_error("cuModuleLoadData", result);
  cuda_call(CUDA(cuModuleGetFunction), &write_, module, "write_pattern");
  cuda_call(CUDA(cuModuleGetFunction), &check_, module, "check_pattern");
  cuda_call(CUDA(cuModuleGetFunction), &copy_, module, "copy_memory");
  cuda_call(CUDA(cuModuleGetFunction), &test_sms_, module, "test_sms");
  cuda_call(CUDA(cuModuleGetFunction), &time_l2_, module, "time_l2");
}

void MeasureKernels::write_pattern(const kernels::PatternJob& job, std::size_t bytes) const {
  launch_kernel(write_, bytes / kernels::vector_bytes / kernels::write_threads, kernels::write_threads, 0,
                job);
}

void MeasureKernels::check_pattern(const kernels::PatternJob& job, std::size_t bytes) const {
  const std::size_t threads = bytes / kernels::vector_bytes / kernels::check_vectors_per_thread;
  launch_kernel(check_, threads / kernels::check_threads, kernels::check_threads, 0, job);
}

void MeasureKernels::copy(const kernels::CopyJob& job, std::size_t bytes) const {
  launch_kernel(copy_, bytes / kernels::vector_bytes / kernels::copy_threads, kernels::copy_threads, 0, job);
}

double median_rate(std::size_t bytes, const std::function<void()>& enqueue,
                   const std::function<void()>& meanwhile) {
  // Transfers are queued back to back, so that the host's pace is no part of their time.
  const auto time = [&](int count, const std::function<void()>& while_running) {
    const std::vector<Event> marks(count + 1);
    enqueue();
    marks[0].record();
    for (int transfer = 1; transfer <= count; ++transfer) {
      enqueue();
      marks[transfer].record();
    }
    while_running();
    std::vector<double> seconds(count);
    for (int transfer = 0; transfer < count; ++transfer)
      seconds[transfer] = marks[transfer + 1].seconds_since(marks[transfer]);
    return median_of(seconds);
  };
  // The trial also wakes the clocks and the link.
  const double fitting = timing_seconds / time(1, [] {});
  const auto count =
      static_cast<int>(std::clamp<double>(fitting, fewest_timed_transfers, most_timed_transfers));
  return static_cast<double>(bytes) / time(count, meanwhile) / 1e9;
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace gpucensus
